/* The definition of the primitives that the rules are written in. */
#pragma once

#include "motion/rules/block_sad.h"
#include "motion/rules/neighbours.h"

struct window {
    const uint8_t *features;
};

RULE void window_load(struct window *window, const uint8_t *from, int pitch) {
    (void)pitch;
    window->features = from;
}

static inline int window_sad(const struct window *window, const uint8_t *target, int pitch, int fx, int fy) {
    struct corner_weights weights = corner_weights_at(fx, fy);
    int sad = 0;
    for (int y = 0; y < WINDOW; y++) {
        const uint8_t *upper = target + y * pitch;
        const uint8_t *lower = upper + pitch;
        for (int i = 0; i < WINDOW * FEATURE_BYTES; i++) {
            int sum = weights.a * upper[i] + weights.b * upper[i + FEATURE_BYTES] + weights.c * lower[i] +
                      weights.d * lower[i + FEATURE_BYTES];
            sad += abs(4 * window->features[y * pitch + i] - sum);
        }
    }
    return sad;
}

RULE int window_sad_whole(const struct window *window, const uint8_t *target, int pitch) {
    return window_sad(window, target, pitch, 0, 0);
}

static inline uint32_t block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    return block_sad_anywhere(luma, block, vector);
}

static inline struct moments block_moments(const struct luma_pair *luma, struct block block,
                                           struct vector vector) {
    return block_moments_anywhere(luma, block, vector);
}
