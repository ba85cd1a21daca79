/* Steady rain leaves tracks too. It falls too fast for a block to see the same streak twice, and yet hides
 * nothing. Starts zeroed. One thread at a time. */
#pragma once

#include "scene/tracks.h"

struct rain {
    struct point down; /* as the picture is displayed */
    float least_speed;
    double until; /* on the tracks' clock */
    bool is_falling;
};

/* Sums of squared levels over an object's blocks: of their means' change since the reference, and within
 * them.
 */
struct opacity {
    float change, detail;
};

static inline void opacity_add(struct opacity *sums, struct appearance block) {
    const float change = (float)(block.mean - block.rest_mean) / APPEARANCE_MEAN_UNIT;
    sums->change += change * change;
    sums->detail += (float)block.variance / APPEARANCE_VARIANCE_UNIT;
}

/* Call it for each field, once the tracks have advanced. */
void rain_observe(struct rain *rain, const struct tracks *tracks, const struct field *field);

/* Whether an object that covers so many pixels is no more than that. */
bool rain_explains(const struct rain *rain, struct point velocity, struct opacity opacity, int pixels);
