/* From the pyramid's finest cells to the blocks that were asked for, which may be larger or smaller. Include
 * a backend's primitives first. */
#pragma once

#include "motion/rules/guided.h"

/* In quarter pixels. */
struct real_vector {
    float dx, dy;
};

RULE struct block block_at(const struct finish_plan *plan, int col, int row) {
    return clipped_block(&plan->luma, col * plan->block, row * plan->block_height, plan->block,
                         plan->block_height);
}

/* Over at most 4x4 of a block's cells, evenly spread. */
RULE float median_of_plane(const struct finish_plan *plan, const float *plane, int col, int row) {
    const int side = plan->block >> (31 - LEADING_ZEROS(plan->cell));
    const int pace = most(1, side / 4);
    float sorted[16] = {0};
    int count = 0;
    for (int y = row * side; y < least((row + 1) * side, plan->cell_rows); y += pace) {
        for (int x = col * side; x < least((col + 1) * side, plan->cell_cols); x += pace) {
            const float value = plane[y * plan->cell_cols + x];
            int place = count++;
            for (; place && sorted[place - 1] > value; place--)
                sorted[place] = sorted[place - 1];
            sorted[place] = value;
        }
    }
    return 0.5F * (sorted[count / 2] + sorted[(count - 1) / 2]);
}

/* The same for 2x2 cells, with no sorting. */
RULE float median_of_four(const float *upper, int right, int down) {
    const float a = upper[0], b = upper[right], c = upper[down], d = upper[down + right];
    return 0.5F * (greater(lesser(a, b), lesser(c, d)) + lesser(greater(a, b), greater(c, d)));
}

RULE struct real_vector cell_vector(const struct finish_plan *plan, int index) {
    struct real_vector vector = {plan->cell_dx[index], plan->cell_dy[index]};
    return vector;
}

RULE struct real_vector median_of_cells(const struct finish_plan *plan, int col, int row) {
    if (plan->block == plan->cell)
        return cell_vector(plan, row * plan->cell_cols + col);
    const int first = 2 * (row * plan->cell_cols + col);
    const int right = 2 * col + 1 < plan->cell_cols,
              down = 2 * row + 1 < plan->cell_rows ? plan->cell_cols : 0;
    const bool has_four = plan->block == 2 * plan->cell;
    struct real_vector median = {has_four ? median_of_four(plan->cell_dx + first, right, down)
                                          : median_of_plane(plan, plan->cell_dx, col, row),
                                 has_four ? median_of_four(plan->cell_dy + first, right, down)
                                          : median_of_plane(plan, plan->cell_dy, col, row)};
    return median;
}

RULE int cell_at(const struct finish_plan *plan, int col, int row) {
    return within(row, 0, plan->cell_rows - 1) * plan->cell_cols + within(col, 0, plan->cell_cols - 1);
}

RULE float between(float from, float to, float share) {
    return from + share * (to - from);
}

RULE float real_distance(struct real_vector a, struct real_vector b) {
    return fabsf(a.dx - b.dx) + fabsf(a.dy - b.dy);
}

/* Blocks smaller than a cell are done a patch at a time: the 4x4 pixels between the centres of four cells, of
 * which (left, top) is the first. Loops go over a patch's pixels, so that a CPU takes several at once. */
enum { PATCH_SIDE = 4, PATCH_PIXELS = PATCH_SIDE * PATCH_SIDE };

struct patch {
    float dx[PATCH_PIXELS], dy[PATCH_PIXELS];
};

RULE int patch_start(int cell) {
    return PATCH_SIDE * cell + PATCH_SIDE / 2;
}

/* Around the 2x2 pixels in one corner of a patch. */
RULE struct block patch_window(const struct luma_pair *luma, int left, int top, int corner) {
    const struct block window = {within(patch_start(left) + corner % 2 * 2 - 1, 0, most(0, luma->width - 4)),
                                 within(patch_start(top) + corner / 2 * 2 - 1, 0, most(0, luma->height - 4)),
                                 least(4, luma->width), least(4, luma->height)};
    return window;
}

/* Near an edge in the motion, a pixel takes a mean of the 4x4 nearest cells' vectors. A cell counts the more
 * the nearer it is, the more it looks like the pixel, and the better its vector matches around the pixel. */
RULE void patch_at_edge(struct patch *patch, const struct finish_plan *plan, int left, int top) {
    enum { SAD_FLOOR = 30, SHADE_FLOOR = 20, DISTANCE_FLOOR = 75 };
    const struct luma_pair *luma = &plan->luma;
    float shades[PATCH_PIXELS], sads[PATCH_PIXELS], totals[PATCH_PIXELS];
    UNROLLED
    for (int i = 0; i < PATCH_PIXELS; i++) {
        const uint8_t *row = luma_row(luma, FORWARD, patch_start(top) + i / PATCH_SIDE);
        shades[i] = row[within(patch_start(left) + i % PATCH_SIDE, 0, luma->width - 1)];
        patch->dx[i] = patch->dy[i] = totals[i] = sads[i] = 0;
    }
    struct vector matched = vector_of(INT16_MAX, 0);
    ROLLED
    for (int place = 0; place < 16; place++) {
        const int row = place / 4,
                  col = (place % 4) ^ (row % 2 * 3); /* to and fro, so that each is beside the last */
        const int index = cell_at(plan, left - 1 + col, top - 1 + row);
        const struct real_vector found = cell_vector(plan, index);
        const struct vector vector = vector_within(nearest_int(found.dx), nearest_int(found.dy), plan->limit);
        if (vector_distance(vector, matched) > 4) {
            matched = vector;
            UNROLLED
            for (int corner = 0; corner < 4; corner++) {
                const int first = corner % 2 * 2 + corner / 2 * 2 * PATCH_SIDE;
                sads[first] = sads[first + 1] = sads[first + PATCH_SIDE] = sads[first + PATCH_SIDE + 1] =
                    (float)(SAD_FLOOR + (int)block_sad(luma, patch_window(luma, left, top, corner), vector));
            }
        }
        const float shade = plan->shade[index];
        LANEWISE
        for (int i = 0; i < PATCH_PIXELS; i++) {
            const float across = (float)(PATCH_SIDE * (col - 1) - (i & 3)) - 0.5F,
                        down = (float)(PATCH_SIDE * (row - 1) - (i >> 2)) - 0.5F;
            const float fit = 1e6F / (sads[i] * (SHADE_FLOOR + fabsf(shades[i] - shade)) *
                                      (DISTANCE_FLOOR + across * across + down * down));
            const float weight = (fit * fit) * (fit * fit);
            patch->dx[i] += weight * found.dx;
            patch->dy[i] += weight * found.dy;
            totals[i] += weight;
        }
    }
    LANEWISE
    for (int i = 0; i < PATCH_PIXELS; i++) {
        patch->dx[i] /= totals[i];
        patch->dy[i] /= totals[i];
    }
}

RULE void patch_interpolate(struct patch *patch, const struct finish_plan *plan, int left, int top) {
    enum { SMOOTH_CELLS = 4 }; /* quarter pixels, along both diagonals together */
    const struct real_vector a = cell_vector(plan, cell_at(plan, left, top)),
                             b = cell_vector(plan, cell_at(plan, left + 1, top));
    const struct real_vector c = cell_vector(plan, cell_at(plan, left, top + 1)),
                             d = cell_vector(plan, cell_at(plan, left + 1, top + 1));
    if (real_distance(a, d) + real_distance(b, c) > SMOOTH_CELLS) {
        patch_at_edge(patch, plan, left, top);
        return;
    }
    LANEWISE
    for (int i = 0; i < PATCH_PIXELS; i++) {
        const float fx = 0.125F + 0.25F * (float)(i & 3), fy = 0.125F + 0.25F * (float)(i >> 2);
        patch->dx[i] = between(between(a.dx, b.dx, fx), between(c.dx, d.dx, fx), fy);
        patch->dy[i] = between(between(a.dy, b.dy, fx), between(c.dy, d.dy, fx), fy);
    }
}

/* The reference does not show a block whose match is outside it, or is of something that moves another way.
 */
RULE bool is_occluded(const struct finish_plan *plan, struct block block, struct vector vector) {
    enum { ROUND_TRIP_MISS = 6 };
    const int x = block.x + block.width / 2 + ((vector.dx + 2) >> 2),
              y = block.y + block.height / 2 + ((vector.dy + 2) >> 2);
    if (x < 0 || y < 0 || x >= plan->luma.width || y >= plan->luma.height)
        return true;
    const int shift = 31 - LEADING_ZEROS(plan->cell);
    const struct vector back = plan->back[cell_at(plan, x >> shift, y >> shift)];
    return abs(vector.dx + back.dx) + abs(vector.dy + back.dy) >
           ROUND_TRIP_MISS + vector_length(vector) * 3 / 16;
}
