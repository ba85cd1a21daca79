/* The definition of a full search around predictors, in a region, or of partitions. With none of them it
 * finds what src/motion/full.c does. Include a backend's primitives first. */
#pragma once

#include "motion/rules/block_sad.h"

RULE struct vector predictor_of(const struct guided_plan *plan, int index) {
    return plan->guide.predictors ? plan->guide.predictors[index] : vector_of(0, 0);
}

/* The whole-pixel vector on which a window is centred. */
RULE struct vector window_centre(struct vector predictor) {
    return vector_of((predictor.dx + 2) & ~3, (predictor.dy + 2) & ~3);
}

RULE struct vector vector_between(struct vector from, struct vector to) {
    return vector_of(to.dx - from.dx, to.dy - from.dy);
}

RULE bool is_in_region(const struct guided_plan *plan, int col, int row) {
    const struct block region = plan->guide.region;
    return !region.width ||
           (col * plan->block < region.x + region.width && (col + 1) * plan->block > region.x &&
            row * plan->block < region.y + region.height && (row + 1) * plan->block > region.y);
}

/* A candidate, so many pixels from the centre, as one number. The least is the one that match_beats()
 * prefers. */
RULE uint64_t candidate_rank(uint32_t cost, int dx, int dy) {
    return (uint64_t)cost << 32 | (uint32_t)((abs(dx) + abs(dy)) << 16 | (dy + 128) << 8 | (dx + 128));
}

/* What a component adds to the cost, for a candidate so many pixels from the centre. */
RULE int rate_along(int pixels, int predicted, int lambda) {
    return lambda * abs(((predicted + 2) & ~3) + QUARTERS * pixels - predicted);
}

/* The tuned searches find the best dy for one dx as the least of SAD x 1024 + this. See dy_key(). */
RULE uint32_t guided_dy_key(int dy, struct vector predictor, int lambda) {
    return (uint32_t)(256 * rate_along(dy, predictor.dy, lambda) + dy_key(dy, 0));
}

RULE uint64_t rank_of_key(uint32_t key, int dx, struct vector predictor, int lambda) {
    return candidate_rank((key >> 8) + (uint32_t)rate_along(dx, predictor.dx, lambda), dx, dy_of_key(key));
}

RULE uint64_t rank_at(const struct guided_plan *plan, struct block block, struct vector predictor, int dx,
                      int dy) {
    const struct vector centre = window_centre(predictor),
                        vector = vector_of(centre.dx + QUARTERS * dx, centre.dy + QUARTERS * dy);
    return candidate_rank(
        match_cost(block_sad(&plan->luma, block, vector), vector_between(predictor, vector), plan->lambda),
        dx, dy);
}

/* The part of a rectangle that is inside the frame, which may be empty. */
RULE struct block clipped_block(const struct luma_pair *luma, int x, int y, int width, int height) {
    const struct block block = {x, y, least(width, luma->width - x), least(height, luma->height - y)};
    return block;
}

/* For the partition or block whose corner is at (x, y). A rank of UINT64_MAX says that it was not searched.
 */
RULE void store_rank(const struct guided_plan *plan, int shape, int x, int y, struct vector predictor,
                     uint64_t rank) {
    const bool is_whole = shape == PARTITION_SHAPES - 1;
    const int width = is_whole ? plan->block : partition_width(shape),
              height = is_whole ? plan->block : partition_height(shape);
    if (!plan->vectors[shape] || x >= plan->luma.width || y >= plan->luma.height)
        return;
    const int index = y / height * ((plan->luma.width + width - 1) / width) + x / width;
    const struct vector centre = window_centre(predictor);
    const struct vector vector = vector_of(centre.dx + QUARTERS * ((int)(rank & 255) - 128),
                                           centre.dy + QUARTERS * ((int)(rank >> 8 & 255) - 128));
    const uint32_t sad =
        ((uint32_t)(rank >> 32) - match_cost(0, vector_between(predictor, vector), plan->lambda)) / QUARTERS;
    plan->vectors[shape][index] = rank == UINT64_MAX ? vector_of(0, 0) : vector;
    plan->sad[shape][index] = rank == UINT64_MAX ? NOT_SEARCHED : sad;
}
