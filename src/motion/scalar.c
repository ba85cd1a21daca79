/* The definition of the primitives that the rules are written in. */
#include "motion/routines.h"
#include "motion/rules/block_sad.h"
#include "motion/rules/neighbours.h"

struct window {
    const uint8_t *features;
};

RULE void window_load(struct window *window, const uint8_t *from, int pitch) {
    (void)pitch;
    window->features = from;
}

static int window_sad(const struct window *window, const uint8_t *target, int pitch, int fx, int fy) {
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

static uint32_t block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    return block_sad_anywhere(luma, block, vector);
}

static struct moments block_moments(const struct luma_pair *luma, struct block block, struct vector vector) {
    return block_moments_anywhere(luma, block, vector);
}

#include "motion/host_loops.h"

static void halve(const struct luma_pair *below, const struct pyramid_level *to, int frame) {
    for (int y = 0; y < to->luma.height; y++)
        for (int x = 0; x < to->luma.width; x++)
            to->halved[frame][y * to->luma.pitch + x] = halve_pixel(below, frame, x, y);
}

static void features(const struct pyramid_level *level, int frame) {
    for (int y = 0; y < level->luma.height; y++) {
        for (int x = 0; x < level->luma.width; x++) {
            struct row_terms terms[5];
            for (int i = 0; i < 5; i++)
                terms[i] = row_terms_at(&level->luma, frame, x, y - 2 + i);
            features_from(terms, level->features[frame] + y * level->feature_pitch + x * FEATURE_BYTES);
        }
    }
}

const struct routines scalar_routines = {"plain C", full_search_scalar, halve,
                                         features,  run_step,           run_finish};
