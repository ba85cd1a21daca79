/* The definition of the primitives that the rules are written in. */
#pragma once

#include "motion/rules/block_sad.h"
#include "motion/rules/neighbours.h"
#include "motion/rules/single_reals.h"

struct window {
    const uint8_t *features;
};

RULE void window_load(struct window *window, const uint8_t *from, int pitch) {
    (void)pitch;
    window->features = from;
}

RULE int mismatch(const uint8_t *own, const uint8_t *target, int pitch, struct corner_weights weights) {
    return 4 * *own - (weights.a * target[0] + weights.b * target[FEATURE_BYTES] + weights.c * target[pitch] +
                       weights.d * target[pitch + FEATURE_BYTES]);
}

static inline int window_sad(const struct window *window, const uint8_t *target, int pitch, int fx, int fy) {
    const struct corner_weights weights = corner_weights_at(fx, fy);
    int sad = 0;
    for (int y = 0; y < WINDOW; y++)
        for (int i = y * pitch; i < y * pitch + WINDOW * FEATURE_BYTES; i++)
            sad += abs(mismatch(window->features + i, target + i, pitch, weights));
    return sad;
}

/* The SAD against a picture with no texture. */
RULE int window_contrast(const struct window *window, int pitch) {
    int sad = 0;
    for (int y = 0; y < WINDOW; y++)
        for (int i = 0; i < WINDOW * FEATURE_BYTES; i++)
            sad += 4 * abs(window->features[y * pitch + i] - FEATURE_FLAT);
    return sad;
}

static inline struct products window_products(const uint8_t *own, const uint8_t *target, int pitch, int fx,
                                              int fy) {
    const struct corner_weights weights = corner_weights_at(fx, fy);
    struct products sums = {0};
    for (int row = 0; row < WINDOW; row++) {
        for (int i = row * pitch; i < row * pitch + WINDOW * FEATURE_BYTES; i++) {
            const int x = own[i + FEATURE_BYTES] - own[i - FEATURE_BYTES];
            const int y = own[i + pitch] - own[i - pitch];
            const int r =
                within(mismatch(own + i, target + i, pitch, weights), -MOST_MISMATCH, MOST_MISMATCH);
            sums.xx += x * x;
            sums.xy += x * y;
            sums.yy += y * y;
            sums.xr += x * r;
            sums.yr += y * r;
            sums.rr += r * r;
        }
    }
    return sums;
}

RULE int window_sad_whole(const struct window *window, const uint8_t *target, int pitch) {
    return window_sad(window, target, pitch, 0, 0);
}

/* window_sad_whole() on so many rows from `target` down. Returns whether any is below `bound`. */
enum { SADS_DOWN = 1 };

RULE bool window_sads_down(const struct window *window, const uint8_t *target, int pitch, int bound,
                           int *sads) {
    return (*sads = window_sad_whole(window, target, pitch)) < bound;
}

static inline uint32_t block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    return block_sad_anywhere(luma, block, vector);
}

static inline struct moments block_moments(const struct luma_pair *luma, struct block block,
                                           struct vector vector) {
    return block_moments_anywhere(luma, block, vector);
}
