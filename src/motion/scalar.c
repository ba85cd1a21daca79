/* The pyramid search in plain C, which defines its results. */
#include "motion/primitives_scalar.h"

#include "motion/host_loops.h"
#include "motion/routines.h"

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

static void guided_search(const struct guided_plan *plan) {
    for (int i = 0; i < plan->cols * plan->rows; i++)
        search_partitions(plan, i % plan->cols, i / plan->cols);
}

const struct routines scalar_routines = {"plain C", full_search_scalar, guided_search, halve,
                                         features,  run_step,           run_finish,    &scalar_filter};
