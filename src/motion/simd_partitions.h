/* All partitions of a 64x64 block in one pass over its window, for SIMD. A `sad_row` has a lane for each
 * eighth of the block's width, and wider shapes repeat their sum in several lanes. Include an instruction
 * set's primitives first. */
#pragma once

#include "base/plane.h"
#include "motion/host_loops.h"

enum { EIGHTHS = 8, TREE_WINDOW = TREE_SIDE + 2 * FULL_MAX_RANGE };

struct tree {
    uint8_t own[TREE_SIDE][TREE_SIDE], mask[TREE_SIDE]; /* both are zero outside the frame */
    uint8_t window[TREE_WINDOW][TREE_WINDOW];
    int height;
    sad_row lowest[PARTITION_SHAPES][EIGHTHS];
    uint64_t best[PARTITION_SHAPES][EIGHTHS][EIGHTHS];
};

/* From squares of side 8 << size to the two oblongs and the square of twice that. */
RULE void join_squares(struct tree *tree, sad_row *squares, int size, uint32_t key) {
    sad_row(*lowest)[EIGHTHS] = &tree->lowest[3 * size];
    const int count = EIGHTHS >> size;
    UNROLLED
    for (int i = 0; i < count; i += 2) {
        const sad_row upper = squares[i] + sad_row_swapped(squares[i], 1 << size);
        const sad_row lower = squares[i + 1] + sad_row_swapped(squares[i + 1], 1 << size);
        lowest[1][i] = sad_row_min(lowest[1][i], upper + key);
        lowest[1][i + 1] = sad_row_min(lowest[1][i + 1], lower + key);
        lowest[2][i / 2] = sad_row_min(lowest[2][i / 2], squares[i] + squares[i + 1] + key);
        squares[i / 2] = upper + lower;
        lowest[3][i / 2] = sad_row_min(lowest[3][i / 2], squares[i / 2] + key);
    }
}

RULE void try_candidate(struct tree *tree, const uint8_t *target, uint32_t key, bool is_whole) {
    sad_row squares[EIGHTHS];
    UNROLLED
    for (int i = 0; i < EIGHTHS; i++) {
        squares[i] = sad_row_of(tree->own[8 * i], target + 8 * i * TREE_WINDOW, TREE_WINDOW,
                                is_whole ? 8 : least(8, tree->height - 8 * i), is_whole ? NULL : tree->mask)
                     << 10;
        tree->lowest[0][i] = sad_row_min(tree->lowest[0][i], squares[i] + key);
    }
    UNROLLED
    for (int size = 0; size < 3; size++)
        join_squares(tree, squares, size, key);
}

RULE void keep_best(struct tree *tree, int dx, struct vector predictor, int lambda) {
    UNROLLED
    for (int shape = 0; shape < PARTITION_SHAPES; shape++) {
        for (int i = 0; i < TREE_SIDE / partition_height(shape); i++) {
            for (int lane = 0; lane < EIGHTHS; lane += partition_width(shape) / 8) {
                const uint64_t rank = rank_of_key(tree->lowest[shape][i][lane], dx, predictor, lambda);
                uint64_t *best = &tree->best[shape][i][lane];
                *best = rank < *best ? rank : *best;
            }
        }
    }
}

static void search_tree(const struct guided_plan *plan, int col, int row) {
    const struct luma_pair *luma = &plan->luma;
    const struct block block = clipped_block(luma, col * TREE_SIDE, row * TREE_SIDE, TREE_SIDE, TREE_SIDE);
    const struct vector predictor = predictor_of(plan, row * plan->cols + col),
                        centre = window_centre(predictor);
    const int range = plan->range, side = TREE_SIDE + 2 * range;
    struct tree tree;
    tree.height = block.height;
    memset(tree.own, 0, sizeof tree.own);
    memset(tree.mask, 0, sizeof tree.mask);
    memset(tree.mask, 0xff, (size_t)block.width);
    memset(tree.best, 0xff, sizeof tree.best);
    plane_copy(&(struct plane){luma->pixels[FORWARD], luma->pitch, luma->width, luma->height}, block.x,
               block.y, block.width, block.height, tree.own[0], TREE_SIDE);
    plane_copy(&(struct plane){luma->pixels[BACKWARD], luma->pitch, luma->width, luma->height},
               block.x + centre.dx / QUARTERS - range, block.y + centre.dy / QUARTERS - range, side, side,
               tree.window[0], TREE_WINDOW);
    for (int dx = -range; dx <= range; dx++) {
        memset(tree.lowest, 0xff, sizeof tree.lowest);
        for (int dy = -range; dy <= range; dy++) {
            const uint8_t *target = &tree.window[range + dy][range + dx];
            if (block.width + block.height == 2 * TREE_SIDE)
                try_candidate(&tree, target, guided_dy_key(dy, predictor, plan->lambda), true);
            else
                try_candidate(&tree, target, guided_dy_key(dy, predictor, plan->lambda), false);
        }
        keep_best(&tree, dx, predictor, plan->lambda);
    }
    for (int shape = 0; shape < PARTITION_SHAPES; shape++)
        for (int y = 0; y < TREE_SIDE; y += partition_height(shape))
            for (int x = 0; x < TREE_SIDE; x += partition_width(shape))
                store_rank(plan, shape, block.x + x, block.y + y, predictor,
                           tree.best[shape][y / partition_height(shape)][x / 8]);
}

static void guided_search(const struct guided_plan *plan) {
    for (int row = 0; row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            (plan->block == TREE_SIDE && is_in_region(plan, col, row) ? search_tree
                                                                      : search_partitions)(plan, col, row);
}
