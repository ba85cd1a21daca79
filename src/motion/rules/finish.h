/* The last steps of either method: each block's vector at the asked precision, its SAD, its confidence
 * and its activity. Include a backend's primitives first. */
#pragma once

#include "motion/rules/resampling.h"

RULE void put_remainder(const struct finish_plan *plan, int index, int dx, int dy) {
    const struct remainder remainder = {(int8_t)dx, (int8_t)dy};
    if (plan->result.remainders)
        plan->result.remainders[index] = remainder;
}

/* From quarter pixels to the nearest that `subpel` allows, in sixteenths. */
RULE int to_sixteenths(const struct finish_plan *plan, float quarters) {
    const int steps = nearest_int(quarters * (0.25F * (float)plan->subpel));
    return within(steps * (1 << (LEADING_ZEROS(plan->subpel) - 27)), -4 * plan->limit, 4 * plan->limit);
}

/* Halves go towards zero. */
RULE int nearest_quarter(int sixteenths) {
    return (sixteenths + 1 + (sixteenths < 0)) >> 2;
}

RULE uint32_t sad_of_any_block(const struct finish_plan *plan, struct block block, struct vector vector) {
    return plan->block < PATCH_SIDE ? block_sad_anywhere(&plan->luma, block, vector)
                                    : block_sad(&plan->luma, block, vector);
}

/* Takes a vector in sixteenths of a pixel. With a lambda, it must cost less than none. */
RULE void adopt_vector(const struct finish_plan *plan, struct block block, int index, int dx, int dy) {
    struct vector best = vector_of(nearest_quarter(dx), nearest_quarter(dy));
    uint32_t sad = sad_of_any_block(plan, block, best);
    if (plan->lambda) {
        const struct vector zero = vector_of(0, 0);
        const uint32_t rest_sad = sad_of_any_block(plan, block, zero);
        if (match_cost(rest_sad, zero, plan->lambda) <= match_cost(sad, best, plan->lambda)) {
            best = zero;
            sad = rest_sad;
            dx = dy = 0;
        }
    }
    plan->result.vectors[index] = best;
    plan->result.sad[index] = sad;
    put_remainder(plan, index, dx - 4 * best.dx, dy - 4 * best.dy);
    if (plan->result.occlusion)
        plan->result.occlusion[index] = is_occluded(plan, block, best);
}

RULE void adopt_cells(const struct finish_plan *plan, struct block block, int col, int row) {
    const struct real_vector found = median_of_cells(plan, col, row);
    adopt_vector(plan, block, row * plan->cols + col, to_sixteenths(plan, found.dx),
                 to_sixteenths(plan, found.dy));
}

RULE void adopt_patch(const struct finish_plan *plan, int left, int top) {
    struct patch patch;
    patch_interpolate(&patch, plan, left, top);
    UNROLLED
    for (int corner = 0; corner < 4; corner++) {
        const int first = corner % 2 * 2 + corner / 2 * 2 * PATCH_SIDE;
        if (plan->block == 2) {
            patch.dx[first] = median_of_four(patch.dx + first, 1, PATCH_SIDE);
            patch.dy[first] = median_of_four(patch.dy + first, 1, PATCH_SIDE);
        }
    }
    int dx[PATCH_PIXELS], dy[PATCH_PIXELS];
    LANEWISE
    for (int i = 0; i < PATCH_PIXELS; i++) {
        dx[i] = to_sixteenths(plan, patch.dx[i]);
        dy[i] = to_sixteenths(plan, patch.dy[i]);
    }
    const int x0 = patch_start(left), y0 = patch_start(top);
    for (int y = most(y0, 0); y < least(y0 + PATCH_SIDE, plan->luma.height); y += plan->block) {
        for (int x = most(x0, 0); x < least(x0 + PATCH_SIDE, plan->luma.width); x += plan->block) {
            const int i = (y - y0) * PATCH_SIDE + x - x0;
            const struct block pixel = {x, y, 1, 1};
            if (plan->block == 1)
                adopt_vector(plan, pixel, y * plan->cols + x, dx[i], dy[i]);
            else
                adopt_vector(plan, block_at(plan, x / 2, y / 2), y / 2 * plan->cols + x / 2, dx[i], dy[i]);
        }
    }
}

/* Near its lowest point a SAD is shaped like a V. This finds that point along one axis, in sixteenths of a
 * pixel. */
RULE int fit_remainder(const struct finish_plan *plan, struct block block, struct vector vector, int sad,
                       bool down) {
    const int before = (int)block_sad(&plan->luma, block, vector_of(vector.dx - !down, vector.dy - down));
    const int after = (int)block_sad(&plan->luma, block, vector_of(vector.dx + !down, vector.dy + down));
    if (!sad || least(before, after) < sad || before == after)
        return 0;
    return to_sixteenths(plan, (float)(before - after) / (float)(2 * (most(before, after) - sad)));
}

RULE struct vector predictor_for(const struct finish_plan *plan, struct block block) {
    const int side = plan->predicted_block;
    return plan->predictors
               ? plan->predictors[block.y / side * ((plan->luma.width + side - 1) / side) + block.x / side]
               : vector_of(0, 0);
}

/* A full search goes on to the best of eight neighbours at half a pixel, and then at a quarter. */
RULE void refine_block(const struct finish_plan *plan, int col, int row) {
    const int index = row * plan->cols + col;
    const struct block block = block_at(plan, col, row);
    const struct vector predictor = predictor_for(plan, block), centre = window_centre(predictor);
    const struct vector expected = vector_between(centre, predictor);
    struct vector best = vector_between(centre, plan->result.vectors[index]);
    uint32_t best_sad = plan->result.sad[index];
    put_remainder(plan, index, 0, 0);
    if (best_sad == NOT_SEARCHED)
        return;
    for (int stride = 2; stride * plan->subpel >= QUARTERS; stride /= 2) {
        const struct vector from = best;
        ROLLED
        for (int i = 0; i < 8; i++) {
            struct vector offset = vector_within(from.dx + stride * neighbour_x(i),
                                                 from.dy + stride * neighbour_y(i), plan->limit);
            uint32_t sad =
                block_sad(&plan->luma, block, vector_of(centre.dx + offset.dx, centre.dy + offset.dy));
            if (match_beats(match_cost(sad, vector_between(expected, offset), plan->lambda), offset,
                            match_cost(best_sad, vector_between(expected, best), plan->lambda), best)) {
                best = offset;
                best_sad = sad;
            }
        }
    }
    const struct vector found = vector_of(centre.dx + best.dx, centre.dy + best.dy);
    plan->result.vectors[index] = found;
    plan->result.sad[index] = best_sad;
    if (plan->result.remainders)
        put_remainder(
            plan, index,
            abs(best.dx) < plan->limit ? fit_remainder(plan, block, found, (int)best_sad, false) : 0,
            abs(best.dy) < plan->limit ? fit_remainder(plan, block, found, (int)best_sad, true) : 0);
}

RULE void finish_part(const struct finish_plan *plan, int part) {
    if (plan->block < plan->cell)
        adopt_patch(plan, part % (plan->cell_cols + 1) - 1, part / (plan->cell_cols + 1) - 1);
    else if (plan->cell)
        adopt_cells(plan, block_at(plan, part % plan->cols, part / plan->cols), part % plan->cols,
                    part / plan->cols);
    else
        refine_block(plan, part % plan->cols, part / plan->cols);
}

/* Confidence falls with two kinds of doubt, each about 1/32 pixel of likely error: how far the vector is from
 * its neighbours', and how little the SAD rises a pixel away along the flatter axis. */
RULE void rate_block(const struct finish_plan *plan, int col, int row) {
    enum { SPREAD_CAP = 255, FLATNESS_CAP = 32, HALF_CONFIDENCE = 32 };
    const int index = row * plan->cols + col;
    const struct block block = block_at(plan, col, row);
    const struct vector vector = plan->result.vectors[index];
    const int sad = (int)plan->result.sad[index];
    plan->result.confidence[index] = 0;
    if ((uint32_t)sad == NOT_SEARCHED)
        return;
    int rise[2] = {-2 * sad, -2 * sad};
    ROLLED
    for (int i = 0; i < 4; i++) {
        struct vector beside =
            vector_of(vector.dx + QUARTERS * neighbour_x(i), vector.dy + QUARTERS * neighbour_y(i));
        rise[i / 2] += (int)block_sad(&plan->luma, block, beside);
    }
    int flatness = least(FLATNESS_CAP, (sad + block.width * block.height) / most(1, least(rise[0], rise[1])));
    struct neighbours neighbours =
        neighbours_around(plan->result.vectors, plan->cols, plan->rows, col, row, 1);
    int doubt = neighbours_distance(&neighbours, vector, SPREAD_CAP) + flatness;
    plan->result.confidence[index] = (uint8_t)(255 * HALF_CONFIDENCE / (HALF_CONFIDENCE + doubt));
}

RULE int distance_from_level(const struct luma_pair *luma, struct block block, int level) {
    int sum = 0;
    for (int y = block.y; y < block.y + block.height; y++) {
        const uint8_t *pixels = luma->pixels[FORWARD] + y * luma->pitch + block.x;
        for (int x = 0; x < block.width; x++)
            sum += abs(pixels[x] - (uint8_t)level);
    }
    return sum;
}

/* Activity is the block's SAD against its own rounded mean: what is left to code with no reference. */
RULE void measure_activity(const struct finish_plan *plan, int col, int row) {
    const struct block block = block_at(plan, col, row);
    const int area = block.width * block.height;
    const int mean = (distance_from_level(&plan->luma, block, 0) + area / 2) / area;
    plan->result.activity[row * plan->cols + col] = (uint32_t)distance_from_level(&plan->luma, block, mean);
}
