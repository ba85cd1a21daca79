/* The definition of a block's SAD at any vector. Backends have faster ways for blocks away from the edges. */
#pragma once

#include "motion/rules/features.h"

RULE int reference_at(const struct luma_pair *luma, int x, int y, struct vector vector) {
    const uint8_t *upper = luma_row(luma, BACKWARD, y + (vector.dy >> 2));
    const uint8_t *lower = luma_row(luma, BACKWARD, y + (vector.dy >> 2) + 1);
    int left = within(x + (vector.dx >> 2), 0, luma->width - 1);
    int right = within(x + (vector.dx >> 2) + 1, 0, luma->width - 1);
    return interpolate(upper[left], upper[right], lower[left], lower[right], vector.dx & 3, vector.dy & 3);
}

RULE uint32_t block_sad_anywhere(const struct luma_pair *luma, struct block block, struct vector vector) {
    int sad = 0;
    for (int y = block.y; y < block.y + block.height; y++)
        for (int x = block.x; x < block.x + block.width; x++)
            sad += abs(luma_row(luma, FORWARD, y)[x] - reference_at(luma, x, y, vector));
    return (uint32_t)sad;
}

/* Sums over a block's pixels, and over those that a vector points to. */
struct moments {
    int own, own_squares, other, other_squares, products;
};

RULE struct moments block_moments_anywhere(const struct luma_pair *luma, struct block block,
                                           struct vector vector) {
    struct moments sums = {0, 0, 0, 0, 0};
    for (int y = block.y; y < block.y + block.height; y++) {
        for (int x = block.x; x < block.x + block.width; x++) {
            const int own = luma_row(luma, FORWARD, y)[x];
            const int other = reference_at(luma, x, y, vector);
            sums.own += own;
            sums.own_squares += own * own;
            sums.other += other;
            sums.other_squares += other * other;
            sums.products += own * other;
        }
    }
    return sums;
}

/* Whether the block is whole words wide, and `margin` more pixels can be read after each row of its match. */
RULE bool block_is_plain(const struct luma_pair *luma, struct block block, struct vector vector, int margin) {
    int x = block.x + (vector.dx >> 2);
    return block.width % 4 == 0 && x >= 0 && x + block.width + margin <= luma->width;
}
