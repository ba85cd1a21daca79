/* Defines the struct primitives that PRIMITIVES_TABLE names. Include an instruction set's primitives first.
 */
#pragma once

#include "checkasm/primitives.h"

static int call_window_sad(const uint8_t *own, const uint8_t *target, int pitch, int fx, int fy) {
    struct window window;
    window_load(&window, own, pitch);
    return window_sad(&window, target, pitch, fx, fy);
}

static int call_window_sad_whole(const uint8_t *own, const uint8_t *target, int pitch) {
    struct window window;
    window_load(&window, own, pitch);
    return window_sad_whole(&window, target, pitch);
}

static int call_window_contrast(const uint8_t *own, int pitch) {
    struct window window;
    window_load(&window, own, pitch);
    return window_contrast(&window, pitch);
}

static struct products call_window_products(const uint8_t *own, const uint8_t *target, int pitch, int fx,
                                            int fy) {
    return window_products(own, target, pitch, fx, fy);
}

static uint32_t call_block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    return block_sad(luma, block, vector);
}

static struct moments call_block_moments(const struct luma_pair *luma, struct block block,
                                         struct vector vector) {
    return block_moments(luma, block, vector);
}

static void call_around(struct vector *eight, const struct vector *grid, int cols, int rows, int col, int row,
                        int jump) {
    const struct neighbours neighbours = neighbours_around(grid, cols, rows, col, row, jump);
    for (int i = 0; i < 8; i++)
        eight[i] = neighbours_get(&neighbours, i);
}

static struct vector call_get(const struct vector *eight, int place) {
    const struct neighbours neighbours = neighbours_of(eight);
    return neighbours_get(&neighbours, place);
}

static struct vector call_doubled(const struct vector *eight, int place, int limit) {
    const struct neighbours neighbours = neighbours_of(eight),
                            doubled = neighbours_doubled(&neighbours, limit);
    return neighbours_get(&doubled, place);
}

static unsigned call_near(const struct vector *eight, struct vector vector, int distance) {
    const struct neighbours neighbours = neighbours_of(eight);
    return neighbours_near(&neighbours, vector, distance);
}

static int call_distance(const struct vector *eight, struct vector vector, int cap) {
    const struct neighbours neighbours = neighbours_of(eight);
    return neighbours_distance(&neighbours, vector, cap);
}

const struct primitives PRIMITIVES_TABLE = {
    .window_sad = call_window_sad,
    .window_sad_whole = call_window_sad_whole,
    .window_contrast = call_window_contrast,
    .window_products = call_window_products,
    .block_sad = call_block_sad,
    .block_moments = call_block_moments,
    .neighbours_around = call_around,
    .neighbours_get = call_get,
    .neighbours_doubled = call_doubled,
    .neighbours_near = call_near,
    .neighbours_distance = call_distance,
};
