/* The rules that look for each cell's vector, to a quarter pixel. Include a backend's primitives first. */
#pragma once

#include "motion/rules/stillness.h"

enum {
    /* The cost of a quarter pixel's mean distance from the neighbours, up to a cap that spares edges. */
    SMOOTHNESS_FINE = 13,
    SMOOTHNESS_COARSE = 10,
    SMOOTHNESS_CAP_FINE = 4,
    SMOOTHNESS_CAP_COARSE = 12,
    /* Parents this near each other, in quarter pixels, are interpolated; others are on an edge, and compete.
     */
    SMOOTH_PARENTS = 4,
    GOOD_MATCH_NOISE = 100,
    /* In a scan, the cost of each pixel from the inherited vector, so that a repeating pattern stays put. */
    SCAN_COST = 3,
    SCAN_COST_CAP = 16 * QUARTERS,
    SCAN_INDEX_BITS = 9,
    LONGEST_STEP = 6,
    /* An object too small and slow for the levels above must walk from zero, and goes on while steps gain
       this. */
    STEEP_GAIN = 48,
    MAX_STEPS = 4,
};

RULE int smoothness_cost(const struct neighbours *neighbours, struct vector vector, int level) {
    int distance =
        neighbours_distance(neighbours, vector, level ? SMOOTHNESS_CAP_COARSE : SMOOTHNESS_CAP_FINE);
    return distance * (level ? SMOOTHNESS_COARSE : SMOOTHNESS_FINE) >> 3;
}

struct choice {
    struct vector vector;
    int cost, energy; /* without and with smoothness */
};

RULE struct choice weigh(const struct cell *cell, const struct neighbours *neighbours, struct vector vector,
                         int level) {
    int cost = cost_of_sad(cell, cell_sad(cell, vector), vector);
    struct choice choice = {vector, cost, cost + smoothness_cost(neighbours, vector, level)};
    return choice;
}

/* The first wins a tie. By masks, as a branch here could not be predicted. */
RULE struct choice better_of(struct choice a, struct choice b) {
    int take_b = -(b.energy < a.energy);
    uint32_t bits =
        vector_bits(a.vector) ^ ((vector_bits(a.vector) ^ vector_bits(b.vector)) & (uint32_t)take_b);
    struct choice choice = {vector_from_bits(bits), a.cost ^ ((a.cost ^ b.cost) & take_b),
                            least(a.energy, b.energy)};
    return choice;
}

/* A candidate this close to a vector is not worth a try. A long vector needs less precision. */
RULE int near_to(struct vector vector, const struct pyramid_step *step) {
    return step->near + (vector_length(vector) >> 5);
}

/* Considers each of the vectors whose bit is set in `wanted`, in order, unless it is near an earlier one. */
RULE void consider_each(struct choice *best, const struct cell *cell, const struct neighbours *neighbours,
                        const struct neighbours *candidates, unsigned wanted,
                        const struct pyramid_step *step) {
    ROLLED
    while (wanted) {
        struct vector vector = neighbours_get(candidates, 31 - LEADING_ZEROS(wanted & -wanted));
        wanted &= ~neighbours_near(candidates, vector, near_to(vector, step));
        *best = better_of(*best, weigh(cell, neighbours, vector, step->level));
    }
}

RULE uint8_t shade_at(const struct pyramid_level *level, int direction, int col, int row) {
    int x = least(col * level->cell + level->cell / 2, level->luma.width - 1);
    int y = least(row * level->cell + level->cell / 2, level->luma.height - 1);
    const uint8_t *lower = level->luma.pixels[direction] + y * level->luma.pitch;
    const uint8_t *upper = y ? lower - level->luma.pitch : lower;
    return (uint8_t)((upper[most(x - 1, 0)] + upper[x] + lower[most(x - 1, 0)] + lower[x]) >> 2);
}

/* The four nearest cells of the level above, the nearest first. */
RULE void find_parents(const struct pyramid_level *level, int col, int row, int *places) {
    const struct pyramid_level *above = level + 1;
    const int halves = level->cell == above->cell; /* or else the two have the same grid */
    const int x = col >> halves, y = row >> halves;
    const int other_x = within(x + (col & halves) * 2 - halves, 0, above->cols - 1);
    const int other_y = within(y + (row & halves) * 2 - halves, 0, above->rows - 1);
    UNROLLED
    for (int i = 0; i < 4; i++)
        places[i] = (i / 2 ? other_y : y) * above->cols + (i % 2 ? other_x : x);
}

/* Bilinear, and doubled for the finer level. */
RULE float interpolate_parents(const float *plane, const int *places) {
    return 1.125F * plane[places[0]] + 0.375F * (plane[places[1]] + plane[places[2]]) +
           0.125F * plane[places[3]];
}

/* The first and last rows put the mesh's margins to rest. */
RULE void rest_margins(const struct pyramid_level *level, const struct mesh *mesh, int col, int row) {
    if (!row)
        mesh_rest(mesh, col - level->cols);
    ROLLED
    for (int i = col; row == level->rows - 1 && i < level->cols + MESH_SPARE_CELLS; i += level->cols)
        mesh_rest(mesh, level->rows * level->cols + i);
}

/* Starts from the level above, or from zero at the top. Returns false if the cell is not awake, for which the
 * caller then applies cell_rest(). */
RULE bool inherit_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const struct cell_grid *above = step->level < plan->top ? &level[1].grids[direction] : NULL;
    const int index = row * level->cols + col;
    int places[4] = {0, 0, 0, 0};
    if (above)
        find_parents(level, col, row, places);
    struct vector vectors[8];
    UNROLLED
    for (int i = 0; i < 8; i++) /* weights of 3, 2, 2 and 1, by nearness */
        vectors[i] = above ? above->vectors[0][places[i < 7 ? i % 4 : 0]] : vector_of(0, 0);
    const struct neighbours parents = neighbours_of(vectors);
    struct cell cell;
    cell_open(&cell, plan, step->level, direction, col, row);
    const bool at_rest = !plan->survey->camera_moves && neighbours_near(&parents, vector_of(0, 0), 1) == 0xff;
    const bool awake = !at_rest || !cell_is_quiet(&cell, plan, step->level);
    grid->shade[index] = shade_at(level, direction, col, row);
    grid->awake[index] = awake;
    grid->trusted[index] = true;
    grid->gain[index] = 0;
    if (!awake)
        return false;

    const struct neighbours neighbours = neighbours_doubled(&parents, level->limit);
    const float dx = above ? interpolate_parents(above->mesh.dx[0], places) : 0;
    const float dy = above ? interpolate_parents(above->mesh.dy[0], places) : 0;
    struct choice best = {vector_within(nearest_int(dx), nearest_int(dy), level->limit), 0, INT16_MAX};
    if (neighbours_near(&neighbours, neighbours_get(&neighbours, 0), SMOOTH_PARENTS) == 0xff)
        best.cost = cost_of_sad(&cell, cell_sad(&cell, best.vector), best.vector);
    else
        consider_each(&best, &cell, &neighbours, &neighbours, 0xf, step);

    const int contrast = window_contrast(&cell.window, cell.pitch);
    const bool is_good =
        step->good_match && (!at_rest || step->level) &&
        best.cost < log_scale((contrast * step->good_match >> 6) + GOOD_MATCH_NOISE + cell.floor);
    grid->vectors[step->buffer][index] = best.vector;
    grid->mesh.dx[0][index] = dx;
    grid->mesh.dy[0][index] = dy;
    grid->cost[index] = (int16_t)best.cost;
    grid->blind_cost[index] = (int16_t)log_scale(contrast + cell.floor);
    grid->flags[index] = (uint8_t)((at_rest ? CELL_AT_REST : 0) | (is_good ? CELL_POLISHED : 0));
    return true;
}

/* A scan tries every whole-pixel vector near the inherited one, to find what was too small to see above. */
struct scan {
    struct cell cell;
    struct vector inherited, corner;
    int span;
    int sad_to_beat;
};

RULE void scan_open(struct scan *scan, const struct pyramid_plan *plan, const struct pyramid_step *step,
                    int direction, int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    cell_open(&scan->cell, plan, step->level, direction, col, row);
    scan->inherited = level->grids[direction].vectors[step->buffer][scan->cell.index];
    scan->corner = vector_of(((scan->inherited.dx + 2) & ~3) - level->scan_radius * QUARTERS,
                             ((scan->inherited.dy + 2) & ~3) - level->scan_radius * QUARTERS);
    scan->span = 2 * level->scan_radius + 1;
    scan->sad_to_beat = cell_sad(&scan->cell, scan->inherited);
}

RULE struct vector scan_vector(const struct scan *scan, int x, int y) {
    return vector_of(scan->corner.dx + x * QUARTERS, scan->corner.dy + y * QUARTERS);
}

RULE int scan_penalty(const struct scan *scan, struct vector vector) {
    return SCAN_COST * least(vector_distance(vector, scan->inherited), SCAN_COST_CAP) >> 2;
}

/* `sad` is cell_sad_whole() there. The least key over all (x, y) in the span wins. */
RULE int scan_key(const struct scan *scan, int x, int y, int sad) {
    struct vector vector = scan_vector(scan, x, y);
    if (sad >= scan->sad_to_beat || most(abs(vector.dx), abs(vector.dy)) > scan->cell.limit)
        return INT32_MAX;
    return (cost_of_sad(&scan->cell, sad, vector) + scan_penalty(scan, vector)) << SCAN_INDEX_BITS |
           (y * scan->span + x);
}

RULE void scan_adopt(const struct scan *scan, const struct cell_grid *grid, int buffer, int key) {
    int energy = key >> SCAN_INDEX_BITS;
    if (energy >= grid->cost[scan->cell.index])
        return;
    int place = key & ((1 << SCAN_INDEX_BITS) - 1);
    struct vector vector = scan_vector(scan, place % scan->span, place / scan->span);
    grid->vectors[buffer][scan->cell.index] = vector;
    grid->cost[scan->cell.index] = (int16_t)(energy - scan_penalty(scan, vector));
}

/* Takes Lucas-Kanade steps while they gain, and returns whether the last one was too short to matter. */
RULE bool descend(struct choice *best, const struct cell *cell, const struct neighbours *neighbours,
                  int steps, int level) {
    struct choice start;
    ROLLED
    do {
        start = *best;
        const struct gradient_step step = solve_products(cell_products(cell, start.vector));
        const float length = 2.5F; /* a little further than the slope says, as the features are not linear */
        const struct vector next = vector_within(
            start.vector.dx + within(nearest_int(length * step.dx), -LONGEST_STEP, LONGEST_STEP),
            start.vector.dy + within(nearest_int(length * step.dy), -LONGEST_STEP, LONGEST_STEP),
            cell->limit);
        if (!vector_equal(next, start.vector))
            *best = better_of(start, weigh(cell, neighbours, next, level));
    } while (--steps && best->cost + STEEP_GAIN < start.cost);
    return vector_distance(best->vector, start.vector) <= 1;
}

/* Tries the vectors of four adjacent cells and four diagonal ones, and then follows the gradient. */
RULE void improve_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const struct vector *before = grid->vectors[step->buffer];
    const int index = row * level->cols + col;
    const struct vector own = before[index];
    const int flags = grid->flags[index];
    const struct neighbours candidates =
        neighbours_around(before, level->cols, level->rows, col, row, step->jump);
    const unsigned wanted = 0xff & ~neighbours_near(&candidates, own, near_to(own, step));
    const bool needs_gain = step->last && flags & CELL_AT_REST;
    grid->vectors[!step->buffer][index] = own;
    if (!wanted && flags & CELL_POLISHED && (!needs_gain || vector_is_zero(own)))
        return;

    const struct neighbours neighbours = neighbours_around(before, level->cols, level->rows, col, row, 1);
    struct cell cell;
    cell_open(&cell, plan, step->level, direction, col, row);
    const int cost = grid->cost[index];
    struct choice best = {own, cost, cost + smoothness_cost(&neighbours, own, step->level)};
    consider_each(&best, &cell, &neighbours, &candidates, wanted, step);
    if (!(flags & CELL_POLISHED)) {
        const int steps = flags & CELL_AT_REST ? MAX_STEPS : 1;
        if (descend(&best, &cell, &neighbours, steps, step->level))
            grid->flags[index] = (uint8_t)(flags | CELL_POLISHED);
    }
    grid->vectors[!step->buffer][index] = best.vector;
    grid->cost[index] = (int16_t)best.cost;
    const struct vector zero = vector_of(0, 0);
    if (step->last && !plan->survey->camera_moves && !vector_is_zero(best.vector))
        grid->gain[index] = (int16_t)(cost_of_sad(&cell, cell_sad_at_rest(&cell), zero) - best.cost);
}
