/* The rules that mend a grid of vectors without looking at the frames again. */
#pragma once

#include "motion/rules/cell.h"

enum {
    /* How far, in quarter pixels, there and back may miss the start. */
    ROUND_TRIP = 15,
    /* How much less than matching nothing a trusted vector costs. */
    TRUSTED_GAIN = 60,
    /* Before a fixed camera, a vector that beats zero by this much is trusted alone. The way back may miss a
       small object. */
    CERTAIN_GAIN_FINE = 384,
    CERTAIN_GAIN_COARSE = 200,
    /* The slope of the motion is measured over this many cells, and continued if it is no steeper than this
       many quarter pixels in a pixel. */
    SLOPE_CELLS = 4,
    STEEPEST_SLOPE = 3,
    /* How far, in cells, an untrusted cell looks for trusted ones. */
    FILL_REACH = 32,
    LEAST_ALIKE = 2,
    MOST_ALIKE = 16,
    MEDIAN_SIDE = 5,
    MEDIAN_OWN_WEIGHT = 3,
};

/* A vector is trusted if it matches, it stays in the frame, and the cell that it leads to points back. */
RULE void check_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction, int col,
                     int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct pyramid_level *other = level + step->coarse;
    int index = row * level->cols + col;
    struct vector there = level->grids[direction].vectors[step->buffer][index];
    int x = least(col * level->cell + level->cell / 2, level->luma.width - 1) + (there.dx >> 2);
    int y = least(row * level->cell + level->cell / 2, level->luma.height - 1) + (there.dy >> 2);
    int scale = 1 + step->coarse;
    int shift = 31 - LEADING_ZEROS(other->cell * scale);
    struct vector back =
        other->grids[!direction]
            .vectors[step->coarse ? 0 : step->buffer][cell_index(other, x >> shift, y >> shift)];
    bool inside = x >= 0 && y >= 0 && x < level->luma.width && y < level->luma.height;
    const struct cell_grid *grid = &level->grids[direction];
    const bool comes_back = abs(there.dx + back.dx * scale) + abs(there.dy + back.dy * scale) <= ROUND_TRIP;
    const bool beats_rest = grid->gain[index] > (step->level < 2 ? CERTAIN_GAIN_FINE : CERTAIN_GAIN_COARSE);
    grid->trusted[index] =
        inside && (beats_rest || (comes_back && grid->cost[index] + TRUSTED_GAIN < grid->blind_cost[index]));
}

/* Cells of about one brightness are more likely parts of one object. */
RULE int likeness(int shade, int other) {
    return most(LEAST_ALIKE, MOST_ALIKE - (abs(shade - other) >> 1));
}

/* The least value at or below which lies half the weight. */
RULE int weighted_median(const int16_t *values, const int16_t *weights, int count) {
    int16_t low = INT16_MAX;
    int16_t high = INT16_MIN;
    int16_t total = 0;
    LANEWISE
    for (int i = 0; i < count; i++) {
        low = (int16_t)least(low, values[i]);
        high = (int16_t)most(high, values[i]);
        total = (int16_t)(total + weights[i]);
    }
    while (low < high) {
        int16_t middle = (int16_t)((low + high) >> 1);
        int16_t below = 0;
        LANEWISE
        for (int i = 0; i < count; i++)
            below = (int16_t)(below + (weights[i] & -(values[i] <= middle)));
        low = (int16_t)(2 * below >= total ? low : middle + 1);
        high = (int16_t)(2 * below >= total ? middle : high);
    }
    return low;
}

/* Goes `cells` beyond `near`, away from `far`. A slight slope is more likely rounding, and a steep one an
 * edge. */
RULE struct vector extrapolate(const struct pyramid_level *level, struct vector far, struct vector near,
                               int cells) {
    if (vector_distance(far, near) <= 2 ||
        vector_distance(far, near) > SLOPE_CELLS * level->cell * STEEPEST_SLOPE)
        return near;
    return vector_within(near.dx + (near.dx - far.dx) * cells / SLOPE_CELLS,
                         near.dy + (near.dy - far.dy) * cells / SLOPE_CELLS, level->limit);
}

/* An untrusted cell, most often an occlusion, takes the median of what the nearest trusted cells in eight
 * directions predict for it. It reads only trusted cells, which this step does not write. */
RULE void fill_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction, int col,
                    int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const int cols = level->cols;
    const int index = row * cols + col;
    if (grid->trusted[index])
        return;
    struct vector *vectors = grid->vectors[step->buffer];
    int16_t dx[8];
    int16_t dy[8];
    int16_t weights[8];
    bool any = false;
    UNROLLED
    for (int i = 0; i < 8; i++) {
        int across = neighbour_x(i) < 0 ? col : neighbour_x(i) ? cols - 1 - col : INT16_MAX;
        int down = neighbour_y(i) < 0 ? row : neighbour_y(i) ? level->rows - 1 - row : INT16_MAX;
        int room = least(across, down);
        int reach = least(FILL_REACH, room);
        int pace = neighbour_y(i) * cols + neighbour_x(i);
        int distance = 1;
        while (distance <= reach && !grid->trusted[index + distance * pace])
            distance++;
        bool found = distance <= reach;
        int source = found ? index + distance * pace : index;
        struct vector vector = vectors[source];
        if (found && distance + SLOPE_CELLS <= room && grid->trusted[source + SLOPE_CELLS * pace])
            vector = extrapolate(level, vectors[source + SLOPE_CELLS * pace], vector, distance);
        dx[i] = vector.dx;
        dy[i] = vector.dy;
        weights[i] =
            (int16_t)(found ? likeness(grid->shade[index], grid->shade[source]) * (64 / (distance + 2)) : 0);
        any |= found;
    }
    if (any)
        vectors[index] = vector_of(weighted_median(dx, weights, 8), weighted_median(dy, weights, 8));
}

/* A median, weighted by likeness, that removes strays and keeps edges. */
RULE void median_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                      int col, int row) {
    /* Padded with weightless copies to a whole number of SIMD registers. */
    enum { CELLS = MEDIAN_SIDE * MEDIAN_SIDE, PADDED = 32 };
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const struct vector *before = grid->vectors[step->buffer];
    const int index = row * level->cols + col;
    int16_t dx[PADDED];
    int16_t dy[PADDED];
    int16_t weights[PADDED];
    UNROLLED
    for (int i = 0; i < PADDED; i++) {
        int source = i < CELLS ? cell_index(level, col + i % MEDIAN_SIDE - MEDIAN_SIDE / 2,
                                            row + i / MEDIAN_SIDE - MEDIAN_SIDE / 2)
                               : index;
        dx[i] = before[source].dx;
        dy[i] = before[source].dy;
        weights[i] = (int16_t)(likeness(grid->shade[index], grid->shade[source]) *
                               (i == CELLS / 2 ? MEDIAN_OWN_WEIGHT : i < CELLS));
    }
    grid->vectors[!step->buffer][index] =
        vector_of(weighted_median(dx, weights, PADDED), weighted_median(dy, weights, PADDED));
}
