/* The definition of eight vectors that are compared at once. AVX2 and NEON have their own, in registers. */
#pragma once

#include "motion/rules/portable.h"

struct neighbours {
    struct vector vectors[8];
};

RULE struct neighbours neighbours_of(const struct vector *vectors) {
    struct neighbours neighbours;
    UNROLLED
    for (int i = 0; i < 8; i++)
        neighbours.vectors[i] = vectors[i];
    return neighbours;
}

/* Of a cell in a grid, whose edge repeats. The corners are `jump` cells away each way. */
RULE struct neighbours neighbours_around(const struct vector *grid, int cols, int rows, int col, int row,
                                         int jump) {
    struct neighbours neighbours;
    UNROLLED
    for (int i = 0; i < 8; i++)
        neighbours.vectors[i] = grid[neighbour_index(i, cols, rows, col, row, jump)];
    return neighbours;
}

/* For a level of twice the size, whose vectors reach to `limit`. */
RULE struct neighbours neighbours_doubled(const struct neighbours *neighbours, int limit) {
    struct neighbours doubled;
    UNROLLED
    for (int i = 0; i < 8; i++)
        doubled.vectors[i] =
            vector_within(2 * neighbours->vectors[i].dx, 2 * neighbours->vectors[i].dy, limit);
    return doubled;
}

/* With no variable index, which would move the vectors out of a GPU's registers. */
RULE struct vector neighbours_get(const struct neighbours *neighbours, int place) {
    uint32_t bits = 0;
    UNROLLED
    for (int i = 0; i < 8; i++)
        bits = i == place ? vector_bits(neighbours->vectors[i]) : bits;
    return vector_from_bits(bits);
}

/* A bit for each that is no further than `distance` from `vector`. */
RULE unsigned neighbours_near(const struct neighbours *neighbours, struct vector vector, int distance) {
    unsigned near = 0;
    UNROLLED
    for (int i = 0; i < 8; i++)
        near |= (unsigned)(vector_distance(neighbours->vectors[i], vector) <= distance) << i;
    return near;
}

/* The sum of their distances from `vector`, each at most `cap`, which is below 256. */
RULE int neighbours_distance(const struct neighbours *neighbours, struct vector vector, int cap) {
    int sum = 0;
    UNROLLED
    for (int i = 0; i < 8; i++)
        sum += least(vector_distance(neighbours->vectors[i], vector), cap);
    return sum;
}
