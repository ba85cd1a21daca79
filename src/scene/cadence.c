/* A repeat is seldom exact, as the encoder refines it or makes a keyframe of it. No fixed level of change
 * lies between that and a small object's motion, so each frame is measured against the latest picture. */
#include "scene/cadence.h"

#include "scene/tracks.h"

#include <stdlib.h>

/* For a picture every two seconds, give or take a frame. */
static const double longest_hold_seconds = 2.1;

enum {
    /* Where the picture changed, a repeat changes at most a part in so many. */
    CHANGE_RATIO = 4,
    /* Refinement makes a few blocks seem to move. In all of a picture's repeats, such motion explains at most
     * a part in so many of what the picture's did, and so much for each block of the frame. */
    GAIN_RATIO = 16,
    STRAY_GAIN = APPEARANCE_VARIANCE_UNIT,
    /* No refinement changes a block's mean by so much. */
    GREAT_CHANGE = 16 * APPEARANCE_MEAN_UNIT,
    MEAN_PICTURES = 12,
};

void cadence_free(struct cadence *cadence) {
    free(cadence->means);
    free(cadence->picture_change);
    free(cadence->frame_change);
    *cadence = (struct cadence){0};
}

int cadence_reset(struct cadence *cadence, const struct field *field, struct error *error) {
    const size_t blocks = field_blocks(field);
    cadence_free(cadence);
    cadence->picture_clock = cadence->frame_clock = field->ref_clock;
    cadence->means = calloc(blocks, sizeof *cadence->means);
    cadence->picture_change = calloc(blocks, sizeof *cadence->picture_change);
    cadence->frame_change = calloc(blocks, sizeof *cadence->frame_change);
    if (!cadence->means || !cadence->picture_change || !cadence->frame_change)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < blocks; i++)
        cadence->means[i] = field->planes.appearance[i].rest_mean;
    return 0;
}

/* What a block's vector explains that standing still does not, summed over the blocks that move. With a
 * distance, a field shows the same motion again until its frame changes, so a block counts pro rata. */
static int64_t measure_frame(struct cadence *self, const struct field *field) {
    const size_t blocks = field_blocks(field);
    int64_t gain = 0;
    for (size_t i = 0; i < blocks; i++) {
        const struct appearance *block = &field->planes.appearance[i];
        const int change = abs(block->mean - self->means[i]);
        self->frame_change[i] = (uint16_t)change;
        self->means[i] = block->mean;
        if (block->residual == block->rest_residual || !beats_standing_still(*block))
            continue;
        const int whole = abs(block->mean - block->rest_mean);
        const int explained = block->rest_residual - block->residual;
        gain += change < whole ? explained * change / whole : explained;
    }
    return gain;
}

/* Noise, rain and objects that match poorly go on changing the same places, though no vector shows it. A
 * plain object that is fast changes as much in other places. */
static bool change_has_paused(const struct cadence *self, size_t blocks) {
    uint64_t before = 0, now = 0, elsewhere = 0;
    for (size_t i = 0; i < blocks; i++) {
        const uint32_t change = self->picture_change[i];
        const uint32_t fresh = self->frame_change[i] > GREAT_CHANGE ? self->frame_change[i] : 0;
        before += change * change;
        elsewhere += fresh * fresh;
        now += change * (self->frame_change[i] < change ? self->frame_change[i] : change);
    }
    return CHANGE_RATIO * now <= before && (!self->picture_gain || 2 * elsewhere <= before);
}

/* Pictures are taken evenly, though their holds differ by a frame. A still one shows no pace. */
static void time_picture(struct cadence *self) {
    self->interval = self->frame_clock - self->picture_clock;
    self->picture_clock = self->frame_clock;
    self->frames = self->repeats + 1;
    self->repeats = 0;
    const bool steady = self->picture_gain && fabs(self->frames - self->mean_frames) <= 1;
    self->pictures = steady ? min_int(self->pictures + 1, MEAN_PICTURES) : self->picture_gain != 0;
    self->mean_frames += (self->frames - self->mean_frames) / max_int(self->pictures, 1);
}

bool cadence_advance(struct cadence *cadence, const struct field *field, bool cut) {
    const size_t blocks = field_blocks(field);
    const int64_t gain = measure_frame(cadence, field);
    cadence->frame_clock = field->clock;
    cadence->frame_gain += gain;
    if (!cut && field->clock - cadence->picture_clock <= longest_hold_seconds &&
        GAIN_RATIO * cadence->frame_gain <= cadence->picture_gain &&
        cadence->frame_gain <= STRAY_GAIN * (int64_t)blocks && change_has_paused(cadence, blocks)) {
        cadence->repeats++;
        return false;
    }
    time_picture(cadence);
    uint16_t *const spare = cadence->picture_change;
    cadence->picture_change = cadence->frame_change;
    cadence->frame_change = spare;
    cadence->picture_gain = gain;
    cadence->frame_gain = 0;
    return true;
}

struct field cadence_retime(const struct cadence *cadence, const struct field *field) {
    /* With a distance, the reference may be several pictures back. Timestamps are often rounded. */
    const double slack = cadence->interval / cadence->frames / 4;
    const double pictures = ceil((field->clock - field->ref_clock - slack) / cadence->interval);
    struct field retimed = *field;
    if (pictures <= 1)
        retimed.ref_clock = field->clock - cadence_period(cadence);
    else if (cadence->frames > 1)
        retimed.ref_clock = field->clock - pictures * cadence->interval;
    return retimed;
}

bool cadence_awaits_picture(const struct cadence *cadence) {
    return cadence->frames > 1 && cadence->repeats && cadence->repeats <= cadence->frames;
}
