/* Measures how each block looks, for the scene's analysis. Include a backend's primitives first. */
#pragma once

#include "motion/rules/finish.h"

/* Below this, a block is flat or a gentle ramp, and matches anywhere. */
enum { LANDMARK_VARIANCE = 3 * APPEARANCE_VARIANCE_UNIT };
/* About what an edge of 20 levels leaves when it moves by a pixel. */
enum { CHANGED_RESIDUAL = 20 * APPEARANCE_VARIANCE_UNIT };

/* Only a partial block needs a division. */
RULE int per_pixel(int64_t sum, int area) {
    return (int)(area & (area - 1) ? sum / area : sum >> (31 - LEADING_ZEROS(area)));
}

/* In APPEARANCE_VARIANCE_UNITs, from 0 to less than 65536. */
RULE int covariance(int products, int a, int b, int area) {
    const int64_t scaled = APPEARANCE_VARIANCE_UNIT * ((int64_t)products * area - (int64_t)a * b);
    return scaled > 0 ? per_pixel(per_pixel(scaled, area), area) : 0;
}

/* The best gain explains covariance squared over the other's variance. A negative picture explains nothing.
 */
RULE uint16_t unexplained(struct moments sums, int variance, int area) {
    const uint32_t shared = (uint32_t)covariance(sums.products, sums.own, sums.other, area);
    const uint32_t other = (uint32_t)most(1, covariance(sums.other_squares, sums.other, sums.other, area));
    return (uint16_t)most(0, variance - (int)(shared * shared / other));
}

RULE int residual_at(const struct luma_pair *luma, struct block block, struct vector vector, int variance) {
    return unexplained(block_moments(luma, block, vector), variance, block.width * block.height);
}

/* An edge that runs between two of the four directions leaks into both, by up to a fifth of the most. */
RULE uint16_t cornerness(const struct luma_pair *luma, struct block block, int variance) {
    struct luma_pair itself = *luma;
    itself.pixels[BACKWARD] = luma->pixels[FORWARD];
    int lowest = variance;
    int highest = 0;
    ROLLED
    for (int i = 0; i < 4 && 5 * lowest > highest; i++) {
        const struct vector shift = vector_of(i == 1 ? 0 : QUARTERS, i == 0   ? 0
                                                                     : i == 3 ? -QUARTERS
                                                                              : QUARTERS);
        const int residual = residual_at(&itself, block, shift, variance);
        lowest = least(lowest, residual);
        highest = most(highest, residual);
    }
    return (uint16_t)(most(0, 5 * lowest - highest) / 5);
}

RULE int residual_towards(const struct luma_pair *luma, struct block block, int way, int pixels,
                          int variance) {
    return residual_at(luma, block,
                       vector_of(QUARTERS * pixels * neighbour_x(way), QUARTERS * pixels * neighbour_y(way)),
                       variance);
}

/* For a block that has changed and was found to be still. It tries each neighbour, and goes on while that
 * helps. */
RULE void look_again(const struct luma_pair *luma, struct block block, struct appearance *seen) {
    enum { FURTHEST = 6 };
    int best = seen->rest_residual, worst = 0, way = -1, steps = 1;
    ROLLED
    for (int i = 0; i < 8; i++) {
        const int residual = residual_towards(luma, block, i, 1, seen->variance);
        way = residual < best ? i : way;
        best = least(best, residual);
        worst = most(worst, residual);
    }
    /* A step nearly along an edge would make a long way of a tremor across it. */
    if (way < 0 || 2 * residual_towards(luma, block, way, -1, seen->variance) < worst)
        return;
    ROLLED
    for (; steps < FURTHEST; steps++) {
        const int residual = residual_towards(luma, block, way, steps + 1, seen->variance);
        if (residual >= best)
            break;
        best = residual;
    }
    if (2 * best > seen->rest_residual || 8 * best > seen->variance)
        return;
    seen->is_overlooked = true;
    seen->residual = (uint16_t)best;
    seen->nudge_x = (int8_t)(NUDGE_UNIT * steps * neighbour_x(way));
    seen->nudge_y = (int8_t)(NUDGE_UNIT * steps * neighbour_y(way));
}

/* Finds the lowest point of a bowl through the residuals around a whole-pixel vector, unless that is a
 * trough. */
RULE void nudge(const struct luma_pair *luma, struct block block, struct vector vector,
                struct appearance *seen) {
    int64_t slope_x = 0, slope_y = 0, twist = 0, bend_x = -2 * seen->residual, bend_y = bend_x;
    ROLLED
    for (int i = 0; i < 8; i++) {
        const int x = neighbour_x(i), y = neighbour_y(i);
        const struct vector beside = vector_of(vector.dx + QUARTERS * x, vector.dy + QUARTERS * y);
        const int residual = residual_at(luma, block, beside, seen->variance);
        twist += x * y * residual;
        slope_x += y ? 0 : x * residual;
        slope_y += x ? 0 : y * residual;
        bend_x += y ? 0 : residual;
        bend_y += x ? 0 : residual;
    }
    const int64_t determinant = 16 * bend_x * bend_y - twist * twist;
    /* The flatter way must bend about a tenth as much as the other. */
    seen->is_landmark = bend_x > 0 && 3 * determinant > 4 * (bend_x + bend_y) * (bend_x + bend_y);
    if (!seen->is_landmark || !seen->residual)
        return;
    /* In halves of the unit, for rounding. */
    const int64_t x = 4 * NUDGE_UNIT * (twist * slope_y - 4 * bend_y * slope_x) / determinant;
    const int64_t y = 4 * NUDGE_UNIT * (twist * slope_x - 4 * bend_x * slope_y) / determinant;
    seen->is_landmark = x * x + y * y <= 4 * NUDGE_UNIT * NUDGE_UNIT;
    seen->nudge_x = (int8_t)(seen->is_landmark ? x - x / 2 : 0);
    seen->nudge_y = (int8_t)(seen->is_landmark ? y - y / 2 : 0);
}

RULE void measure_appearance(const struct finish_plan *plan, struct block block, int col, int row) {
    const int area = block.width * block.height;
    const struct vector vector = plan->result.vectors[row * plan->cols + col];
    const struct moments rest = block_moments(&plan->luma, block, vector_of(0, 0));
    struct appearance seen = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    seen.mean = (uint16_t)per_pixel(APPEARANCE_MEAN_UNIT * rest.own, area);
    seen.rest_mean = (uint16_t)per_pixel(APPEARANCE_MEAN_UNIT * rest.other, area);
    seen.variance = (uint16_t)covariance(rest.own_squares, rest.own, rest.own, area);
    seen.residual = seen.rest_residual = unexplained(rest, seen.variance, area);
    if (!vector_is_zero(vector))
        seen.residual = (uint16_t)residual_at(&plan->luma, block, vector, seen.variance);
    else if (seen.residual >= CHANGED_RESIDUAL && 2 * seen.residual <= seen.variance)
        look_again(&plan->luma, block, &seen);
    seen.corner =
        plan->all_corners || !vector_is_zero(vector) ? cornerness(&plan->luma, block, seen.variance) : 0;
    const int spacing = plan->landmark_spacing;
    seen.is_landmark = row % spacing == spacing / 2 && col % spacing == spacing / 2 && !seen.is_overlooked &&
                       seen.variance >= LANDMARK_VARIANCE && 2 * seen.residual <= seen.variance;
    if (seen.is_landmark && !((vector.dx | vector.dy) & 3))
        nudge(&plan->luma, block, vector, &seen);
    plan->result.appearance[row * plan->cols + col] = seen;
}
