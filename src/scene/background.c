#include "scene/background.h"

#include "scene/box.h"

#include <stdlib.h>
#include <string.h>

/* A block is foreground if it is off by more than so many levels and so many times its noise. */
static const float least_levels = 8;
static const float noise_factor = 4;
/* The time in which the model follows a gradual change. */
static const float learning_seconds = 4;
/* A block that stays within so many levels for so long is at rest. It is then background, unless an object
 * claims it. */
static const float steady_levels = 4;
static const float rest_seconds = 1;
/* Most blocks are idle most of the time, and are compared only this often. */
static const float idle_seconds = 0.25F;
/* A block whose level turns so often without a rest sways. Wind comes in gusts, so that is remembered, and
 * the longer the more it has swayed. */
enum { SWAYING_TURNS = 4 };
static const float least_memory_seconds = 10, longest_memory_seconds = 30;

static const struct idle_range never_idle = {.least_mean = 1};

static inline struct look look_of(const struct appearance *block) {
    return (struct look){(float)block->mean / APPEARANCE_MEAN_UNIT,
                         sqrtf((float)block->variance / APPEARANCE_VARIANCE_UNIT)};
}

static inline bool differs(struct look a, struct look b, struct look noise) {
    return fabsf(a.level - b.level) > least_levels + noise_factor * noise.level ||
           fabsf(a.spread - b.spread) > least_levels + noise_factor * noise.spread;
}

/* Noise and swaying go to both sides. A slow object draws a block only one way. */
static inline struct look noise_of(const struct block_model *model) {
    return (struct look){2 * min_float(model->above.level, model->below.level),
                         2 * min_float(model->above.spread, model->below.spread)};
}

static inline struct look brightened(struct look look, float gain) {
    return (struct look){look.level * gain, look.spread * gain};
}

void background_free(struct background *background) {
    free(background->blocks);
    free(background->ranges);
    free(background->compared);
    *background = (struct background){0};
}

int background_reset(struct background *background, const struct field *field, struct error *error) {
    const size_t blocks = field_blocks(field);
    background_free(background);
    background->cols = field->cols;
    background->rows = field->rows;
    background->blocks = calloc(blocks, sizeof *background->blocks);
    background->ranges = calloc(blocks, sizeof *background->ranges);
    background->compared = calloc(blocks, sizeof *background->compared);
    if (!background->blocks || !background->ranges || !background->compared)
        return FAIL_NO_MEMORY(error);
    background_adopt(background, field);
    for (size_t i = 0; i < blocks; i++)
        background->blocks[i].usual.level =
            (float)field->planes.appearance[i].rest_mean / APPEARANCE_MEAN_UNIT;
    return 0;
}

/* Keeps what it knows of noise and swaying. */
static void look_again(struct background *self, const struct field *field) {
    for (size_t i = 0; i < field_blocks(field); i++) {
        struct block_model *model = &self->blocks[i];
        model->usual = model->latest = model->held = look_of(&field->planes.appearance[i]);
        self->ranges[i] = never_idle;
    }
}

void background_adopt(struct background *background, const struct field *field) {
    background->pictures = 0;
    memset(background->blocks, 0, field_blocks(field) * sizeof *background->blocks);
    look_again(background, field);
}

bool background_sways(const struct background *background, int block) {
    const int col = block % background->cols;
    const int row = block / background->cols;
    for (int y = max_int(row - 1, 0); y <= min_int(row + 1, background->rows - 1); y++)
        for (int x = max_int(col - 1, 0); x <= min_int(col + 1, background->cols - 1); x++)
            if (background->blocks[y * background->cols + x].swaying > 0)
                return true;
    return false;
}

/* A change of exposure or of daylight: the median gain of the blocks that were background. One that is slight
 * is left to the learning. */
static float common_gain(const struct background *self, const struct field *field) {
    enum { SAMPLES = 128, BINS = 512, UNITY = 256, SLIGHT = 2, DARK_LEVEL = 16 };
    int counts[BINS] = {0};
    int total = 0;
    const size_t stride = field_blocks(field) / SAMPLES | 1;
    for (size_t i = 0; i < field_blocks(field); i += stride) {
        const struct block_model *model = &self->blocks[i];
        if (model->difference > 0 || model->usual.level < DARK_LEVEL)
            continue;
        const float gain =
            (float)field->planes.appearance[i].mean / APPEARANCE_MEAN_UNIT / model->usual.level;
        counts[min_int((int)lrintf(UNITY * gain), BINS - 1)]++;
        total++;
    }
    int bin = 0;
    for (int below = counts[0]; 2 * below < total; below += counts[bin])
        bin++;
    return bin && abs(bin - UNITY) > SLIGHT ? (float)bin / UNITY : 1;
}

/* Light changes all of a block alike and keeps its detail. An edge that brings as much change leaves far more
 * that the reference cannot explain. Where there is no detail, a great change is taken for a plain object. */
static inline bool is_lit_anew(const struct block_model *model, const struct appearance *block,
                               struct look look) {
    const float change = look.level - model->usual.level;
    const bool is_slight = 5 * fabsf(change) < 2 * max_float(look.level, model->usual.level);
    const bool keeps_detail = look.spread > steady_levels && 4 * block->rest_residual < block->variance;
    return model->difference == 0 && model->usual.level > 0 && (is_slight || keeps_detail) &&
           4 * (float)block->rest_residual < APPEARANCE_VARIANCE_UNIT * change * change &&
           !differs(look, brightened(model->usual, look.level / model->usual.level), noise_of(model));
}

static inline void note_changes(struct block_model *model, struct look look) {
    const float change = look.level - model->held.level;
    model->steady += model->step;
    if (fabsf(change) > steady_levels) {
        if (change * (float)model->trend < 0 && model->turns < SWAYING_TURNS)
            model->turns++;
        model->trend = change < 0 ? -1 : 1;
    }
    if (fabsf(change) > steady_levels || fabsf(look.spread - model->held.spread) > steady_levels) {
        model->held = look;
        model->steady = 0;
    }
    if (model->steady >= rest_seconds)
        model->turns = 0;
    model->swaying -= model->step;
    model->has_jumped = differs(look, model->latest, noise_of(model));
    model->latest = look;
}

static inline void compare_block(struct block_model *model, const struct appearance *block) {
    const struct look look = look_of(block);
    const bool is_off = differs(look, model->usual, noise_of(model));
    model->is_lit_anew = is_off && is_lit_anew(model, block, look);
    model->difference = is_off && !model->is_lit_anew ? look_distance(look, model->usual) : 0;
    model->is_visited = false;
    note_changes(model, look);
}

static inline bool is_within(struct idle_range range, const struct appearance *block) {
    return block->mean >= range.least_mean && block->mean <= range.most_mean &&
           block->variance >= range.least_variance && block->variance <= range.most_variance;
}

void background_compare(struct background *background, const struct field *field, float step,
                        bool camera_moves) {
    const bool was_blind = background_is_blind(background);
    background->blind_seconds = camera_moves ? rest_seconds : background->blind_seconds - step;
    if (background_is_blind(background)) {
        for (; background->compared_count; background->compared_count--)
            background->blocks[background->compared[background->compared_count - 1]].difference = 0;
        return;
    }
    if (was_blind)
        look_again(background, field);
    const float gain = common_gain(background, field);
    const int blocks = (int)field_blocks(field);
    const int first_due = gain != 1 || step >= idle_seconds ? 0 : background->next_due;
    const int due = gain != 1 ? blocks : (int)ceilf((float)blocks * min_float(1, step / idle_seconds));
    background->next_due = first_due + due < blocks ? first_due + due : 0;
    background->compared_count = 0;
    for (int i = 0; i < blocks; i++) {
        const bool is_idle = is_within(background->ranges[i], &field->planes.appearance[i]);
        if (is_idle && (i < first_due || i >= first_due + due))
            continue;
        struct block_model *model = &background->blocks[i];
        model->step = is_idle && due < blocks ? idle_seconds : step;
        model->usual = brightened(model->usual, gain);
        model->held = brightened(model->held, gain);
        compare_block(model, &field->planes.appearance[i]);
        background->ranges[i] = never_idle;
        background->compared[background->compared_count++] = i;
    }
}

/* What is far off counts only as much as `reach` times what is just foreground, so that passers-by leave
 * little trace. The floor keeps a noise that fades clear of denormal numbers, which are slow. */
static inline void follow(float *usual, float *above, float *below, float value, float rate, float reach) {
    const float floor = 0.001F;
    const float most = reach * (least_levels + noise_factor * 2 * min_float(*above, *below));
    const float off = max_float(-most, min_float(value - *usual, most));
    *usual += rate * off;
    *above += rate * (max_float(off, floor) - *above);
    *below += rate * (max_float(-off, floor) - *below);
}

static inline uint16_t saturated(float value) {
    return (uint16_t)max_float(0, min_float(value, UINT16_MAX));
}

static inline struct idle_range range_around(struct look look) {
    const float least = max_float(0, look.spread - steady_levels);
    const float most = look.spread + steady_levels;
    return (struct idle_range){saturated((look.level - steady_levels) * APPEARANCE_MEAN_UNIT + 1),
                               saturated((look.level + steady_levels) * APPEARANCE_MEAN_UNIT),
                               saturated(least * least * APPEARANCE_VARIANCE_UNIT),
                               saturated(most * most * APPEARANCE_VARIANCE_UNIT)};
}

/* A swaying block learns, and faster, even under an object, as that may be the very bough. */
static inline void learn_block(struct block_model *model, enum cover cover, float least_rate) {
    const float most_rate = 0.2F;
    const float swaying_reach = 3;
    if (cover == COVER_PASSING && model->swaying <= 0)
        model->turns = 0;
    const bool sways = model->turns >= SWAYING_TURNS;
    const bool rests = model->steady >= rest_seconds;
    if (sways)
        model->swaying = min_float(longest_memory_seconds,
                                   max_float(model->swaying, least_memory_seconds) + 3 * model->step);
    if (cover == COVER_PASSING || (cover != COVER_NONE && !sways))
        return;
    if (rests && model->swaying > 0) /* a lull, or something that stands in front */
        return;
    if (rests && (model->difference > 0 || model->is_lit_anew))
        model->usual = model->latest;
    const float rate = min_float(most_rate, max_float(model->step / learning_seconds, least_rate));
    const float reach = sways ? swaying_reach : 1;
    follow(&model->usual.level, &model->above.level, &model->below.level, model->latest.level, rate, reach);
    follow(&model->usual.spread, &model->above.spread, &model->below.spread, model->latest.spread, rate,
           reach);
}

void background_learn(struct background *background, const uint8_t *covers) {
    const float least_rate = 1 / ++background->pictures;
    int unexplained = 0;
    for (int next = 0; next < background->compared_count; next++) {
        const int i = background->compared[next];
        struct block_model *model = &background->blocks[i];
        unexplained += model->difference > 0 && covers[i] < COVER_CONFIRMED && !model->turns;
        learn_block(model, (enum cover)covers[i], least_rate);
        if (model->steady >= rest_seconds && model->difference == 0 && !model->is_lit_anew)
            background->ranges[i] = range_around(model->held);
    }
    /* So much at once is a light that was switched, or a camera that was knocked. */
    if (4 * unexplained > background->cols * background->rows)
        background->blind_seconds = rest_seconds + background->blocks[background->compared[0]].step;
}
