/* Follows whatever moves from block to block, and knows how far and how long it has kept its way. Light,
 * noise and rain leave no track, and what sways keeps starting a new one. One thread at a time. */
#pragma once

#include "scene/camera_motion.h"

/* Of the object in one block, with the camera's motion taken out. */
struct track {
    struct point velocity; /* pixels a second, smoothed */
    struct point travel;   /* pixels, since it set out or last turned back */
    float seconds;         /* likewise */
    int fields;            /* likewise */
    int first_block;       /* where that was */
    double seen_at;
};

struct tracks {
    int cols, rows;
    struct track *grid, *fresh;
    double *swayed_at; /* for each block: when something nearby last turned back */
    /* The blocks that moved in the latest field. */
    int *moving, moving_count;
    double now;
    float step; /* seconds since the field before */
};

/* The residuals are blind to brightness and contrast, so light cannot pass this. A second look knows only
 * whole pixels, and would make too much of half of one. */
static inline bool beats_standing_still(struct appearance block) {
    enum { MIN_GAIN = 6 * APPEARANCE_VARIANCE_UNIT };
    const int gain = block.rest_residual - block.residual;
    return gain >= MIN_GAIN + block.variance / 64 && 2 * block.residual <= block.variance &&
           3 * block.residual <= (block.is_overlooked ? 1 : 2) * block.rest_residual;
}

/* A block on an object's edge is part background, matches poorly, and reads too slow. */
static inline float match_weight(struct appearance block) {
    enum { MAX_WEIGHT = 100 };
    const float match = (float)(block.variance + 1) / (float)(block.residual + APPEARANCE_VARIANCE_UNIT);
    return match < MAX_WEIGHT ? match * match : MAX_WEIGHT * MAX_WEIGHT;
}

/* Starts zeroed. Forgets all that it knew. */
int tracks_reset(struct tracks *tracks, int cols, int rows, struct error *error);

/* `background` is the motion to take out, and `step` the seconds since the field before. With `tracking`, a
 * object that stands still in the picture may be moving. */
void tracks_advance(struct tracks *tracks, const struct field *field, struct similarity background,
                    double step, bool tracking);

/* Takes the tracks that began in the latest field to have needed so many seconds for their step. */
void tracks_retime_first_steps(struct tracks *tracks, double step);

/* For a field whose frames have nothing to do with each other. */
static inline void tracks_pass(struct tracks *tracks, double step) {
    tracks->now += step;
    tracks->moving_count = 0;
}

static inline bool tracks_is_moving(const struct tracks *tracks, int index) {
    return tracks->grid[index].seen_at == tracks->now;
}

/* Whether objects have lately gone to and fro there. */
bool tracks_is_restless(const struct tracks *tracks, int index);

void tracks_free(struct tracks *tracks);
