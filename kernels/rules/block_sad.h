/* The definition of a block's SAD at any vector. Backends have faster ways for blocks away from the edges. */
#pragma once

#include "features.h"

/* A block's pixels inside the frame. */
struct block {
    int x, y, width, height;
};

RULE uint32_t block_sad_anywhere(const struct luma_pair *luma, struct block block, struct vector vector) {
    int sad = 0;
    for (int y = block.y; y < block.y + block.height; y++) {
        const uint8_t *current = luma_row(luma, FORWARD, y);
        const uint8_t *upper = luma_row(luma, BACKWARD, y + (vector.dy >> 2));
        const uint8_t *lower = luma_row(luma, BACKWARD, y + (vector.dy >> 2) + 1);
        for (int x = block.x; x < block.x + block.width; x++) {
            int left = within(x + (vector.dx >> 2), 0, luma->width - 1);
            int right = within(x + (vector.dx >> 2) + 1, 0, luma->width - 1);
            sad += abs(current[x] - interpolate(upper[left], upper[right], lower[left], lower[right],
                                                vector.dx & 3, vector.dy & 3));
        }
    }
    return (uint32_t)sad;
}

/* Whether the block is whole words wide, and `margin` more pixels can be read after each row of its match. */
RULE bool block_is_plain(const struct luma_pair *luma, struct block block, struct vector vector, int margin) {
    int x = block.x + (vector.dx >> 2);
    return block.width % 4 == 0 && x >= 0 && x + block.width + margin <= luma->width;
}
