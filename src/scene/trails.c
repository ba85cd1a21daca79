#include "scene/trails.h"

#include <math.h>
#include <stdlib.h>

/* Pixels between two frames. Vectors are good to a quarter of a pixel, and less so where the camera moves. */
static const float least_step = 0.3F;
static const float least_step_beside_camera = 0.7F;

/* A trail survives a gap of this long, or of a field, and a turn counts as one after a pause of this long. */
static const double longest_gap_seconds = 0.13;
static const double longest_pause_seconds = 1.0;
static const double restless_seconds = 30;
static const float least_sway_pixels = 1.5F;
static const float smoothing_seconds = 0.2F;

enum {
    MIN_CORNER = 2 * APPEARANCE_VARIANCE_UNIT,
    SWAY_REACH = 3, /* blocks */
};

static inline float dot(struct point a, struct point b) {
    return a.x * b.x + a.y * b.y;
}

void trails_free(struct trails *trails) {
    free(trails->grid);
    free(trails->fresh);
    free(trails->swayed_at);
    free(trails->moving);
    *trails = (struct trails){0};
}

int trails_reset(struct trails *trails, int cols, int rows, struct error *error) {
    const size_t blocks = (size_t)cols * (size_t)rows;
    trails_free(trails);
    /* A time of zero is then long ago, and the pages of blocks where nothing moves are never touched. */
    *trails = (struct trails){.cols = cols, .rows = rows, .now = 1000 * restless_seconds};
    trails->grid = calloc(blocks, sizeof *trails->grid);
    trails->fresh = calloc(blocks, sizeof *trails->fresh);
    trails->swayed_at = calloc(blocks, sizeof *trails->swayed_at);
    trails->moving = calloc(blocks, sizeof *trails->moving);
    if (trails->grid && trails->fresh && trails->swayed_at && trails->moving)
        return 0;
    trails_free(trails);
    return FAIL_NO_MEMORY(error);
}

bool trails_is_restless(const struct trails *trails, int index) {
    return trails->now - trails->swayed_at[index] < restless_seconds;
}

/* While the camera moves, all of the background beats standing still. A block must then have a match that no
 * other vector could give. */
static inline bool is_unmistakable(struct appearance block) {
    return 4 * block.residual <= block.variance && 2 * block.corner >= block.residual + 2 * MIN_CORNER;
}

/* What the camera's motion has just brought into view has no true match. */
static inline bool is_new_in_view(const struct field *field, int col, int row, struct point camera) {
    const float slack = 1;
    const float left = (float)(col * field->block) + camera.x;
    const float top = (float)(row * field->block) + camera.y;
    const float right = (float)min_int((col + 1) * field->block - field->width, 0) + camera.x;
    const float bottom = (float)min_int((row + 1) * field->block - field->height, 0) + camera.y;
    return left < -slack || top < -slack || right > slack || bottom > slack;
}

static inline struct vector vector_at(const struct field *field, int index) {
    const struct appearance *block = &field->planes.appearance[index];
    return block->is_overlooked ? (struct vector){(int16_t)(block->nudge_x * QUARTERS / NUDGE_UNIT),
                                                  (int16_t)(block->nudge_y * QUARTERS / NUDGE_UNIT)}
                                : field->planes.vectors[index];
}

/* On a fixed mount, what stays put in a shaking picture is a caption. */
static inline bool moves_itself(struct appearance block, struct point own, bool camera_moves, bool tracking) {
    const float least = camera_moves ? least_step_beside_camera : least_step;
    return dot(own, own) >= least * least && (!camera_moves || is_unmistakable(block)) &&
           ((camera_moves && tracking) || beats_standing_still(block));
}

struct advance {
    struct trails *trails;
    float step;
    double continuous_since, paused_since;
};

static inline bool continues(const struct advance *self, const struct trail *trail, struct point velocity) {
    const struct point change = {velocity.x - trail->velocity.x, velocity.y - trail->velocity.y};
    const float along = dot(velocity, trail->velocity);
    const float slack = 1 / self->step;
    return trail->seen_at >= self->continuous_since && along > 0 &&
           dot(change, change) <= along / 2 + slack * slack;
}

static void note_sway(struct trails *trails, int col, int row) {
    for (int y = max_int(row - SWAY_REACH, 0); y <= min_int(row + SWAY_REACH, trails->rows - 1); y++)
        for (int x = max_int(col - SWAY_REACH, 0); x <= min_int(col + SWAY_REACH, trails->cols - 1); x++)
            trails->swayed_at[y * trails->cols + x] = trails->now;
}

/* The trail that a thing had where it came from, or NULL. A slow thing comes from its own block until it
 * reaches the next, which must then take the trail over from beside it. */
static const struct trail *find_origin(const struct advance *self, int col, int row, struct point velocity) {
    struct trails *trails = self->trails;
    const struct trail *there = &trails->grid[row * trails->cols + col];
    if (continues(self, there, velocity))
        return there;
    if (there->seen_at >= self->paused_since && dot(there->velocity, velocity) < 0) {
        if (there->fields > 1 && dot(there->travel, there->travel) >= least_sway_pixels * least_sway_pixels)
            note_sway(trails, col, row);
        return NULL;
    }
    const struct trail *best = NULL;
    for (int y = max_int(row - 1, 0); y <= min_int(row + 1, trails->rows - 1); y++) {
        for (int x = max_int(col - 1, 0); x <= min_int(col + 1, trails->cols - 1); x++) {
            const struct trail *beside = &trails->grid[y * trails->cols + x];
            if (continues(self, beside, velocity) && (!best || beside->fields > best->fields))
                best = beside;
        }
    }
    return best;
}

static inline struct trail extend(const struct advance *self, const struct trail *origin,
                                  struct point velocity) {
    struct trail trail = origin ? *origin : (struct trail){.velocity = velocity};
    const float elapsed = origin ? (float)(self->trails->now - origin->seen_at) : self->step;
    const float weight =
        elapsed / (elapsed + (trail.seconds < smoothing_seconds ? trail.seconds : smoothing_seconds));
    trail.velocity.x += weight * (velocity.x - trail.velocity.x);
    trail.velocity.y += weight * (velocity.y - trail.velocity.y);
    trail.travel.x += velocity.x * elapsed;
    trail.travel.y += velocity.y * elapsed;
    trail.seconds += elapsed;
    trail.fields += trail.fields < INT32_MAX;
    trail.seen_at = self->trails->now;
    return trail;
}

void trails_retime_first_steps(struct trails *trails, double step) {
    for (int i = 0; i < trails->moving_count; i++) {
        struct trail *trail = &trails->grid[trails->moving[i]];
        if (trail->fields > 1)
            continue;
        trail->seconds = (float)step;
        trail->velocity = (struct point){trail->travel.x / trail->seconds, trail->travel.y / trail->seconds};
    }
}

void trails_advance(struct trails *trails, const struct field *field, struct similarity background,
                    double step, bool tracking) {
    trails->now += step;
    trails->step = (float)step;
    const struct advance advance = {trails, (float)step, trails->now - fmax(longest_gap_seconds, 2.5 * step),
                                    trails->now - longest_pause_seconds - step};
    const float rate = (float)(1 / (field->clock - field->ref_clock));
    /* From quarter pixels between the frame and its reference to blocks since the field before. */
    const float to_blocks = rate * advance.step / (float)(QUARTERS * field->block);
    int count = 0;
    for (int row = 0, index = 0; row < field->rows; row++) {
        const float y = block_centre(row, field->block, field->height);
        for (int col = 0; col < field->cols; col++, index++) {
            const struct vector vector = vector_at(field, index);
            if (!vector.dx && !vector.dy && !tracking)
                continue;
            const float x = block_centre(col, field->block, field->width);
            const struct point camera = similarity_at(background, x, y);
            const struct point own = {camera.x - (float)vector.dx / QUARTERS,
                                      camera.y - (float)vector.dy / QUARTERS};
            const bool camera_moves = dot(camera, camera) >= least_step * least_step;
            if (!moves_itself(field->planes.appearance[index], own, camera_moves, tracking) ||
                (camera_moves && is_new_in_view(field, col, row, camera)))
                continue;
            const struct point velocity = {own.x * rate, own.y * rate};
            const int from_col =
                clamp_int((int)((float)col + 0.5F + (float)vector.dx * to_blocks), 0, field->cols - 1);
            const int from_row =
                clamp_int((int)((float)row + 0.5F + (float)vector.dy * to_blocks), 0, field->rows - 1);
            trails->fresh[count] =
                extend(&advance, find_origin(&advance, from_col, from_row, velocity), velocity);
            trails->moving[count++] = index;
        }
    }
    for (int i = 0; i < count; i++)
        trails->grid[trails->moving[i]] = trails->fresh[i];
    trails->moving_count = count;
}
