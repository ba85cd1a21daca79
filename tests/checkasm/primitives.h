/* An instruction set's primitives, which the product only inlines, as functions that a check can call. */
#pragma once

#include "motion/rules/block_sad.h"

/* The windows and the neighbours are given as memory, as each set has types of its own for them. */
struct primitives {
    int (*window_sad)(const uint8_t *own, const uint8_t *target, int pitch, int fx, int fy);
    int (*window_sad_whole)(const uint8_t *own, const uint8_t *target, int pitch);
    int (*window_contrast)(const uint8_t *own, int pitch);
    struct products (*window_products)(const uint8_t *own, const uint8_t *target, int pitch, int fx, int fy);
    uint32_t (*block_sad)(const struct luma_pair *luma, struct block block, struct vector vector);
    struct moments (*block_moments)(const struct luma_pair *luma, struct block block, struct vector vector);
    void (*neighbours_around)(struct vector *eight, const struct vector *grid, int cols, int rows, int col,
                              int row, int jump);
    struct vector (*neighbours_get)(const struct vector *eight, int place);
    struct vector (*neighbours_doubled)(const struct vector *eight, int place, int limit);
    unsigned (*neighbours_near)(const struct vector *eight, struct vector vector, int distance);
    int (*neighbours_distance)(const struct vector *eight, struct vector vector, int cap);
};

extern const struct primitives scalar_primitives, avx2_primitives, neon_primitives, neon_primitives_dot;
