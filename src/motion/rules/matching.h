/* The rules that look for each cell's vector. Include a backend's primitives first. */
#pragma once

#include "motion/rules/plan.h"
#include "motion/rules/portable.h"

/* A cost is 256 log2(SAD + floor), so a difference of costs is a ratio of SADs: where everything matches
 * badly, as in noise or an occlusion, the neighbours decide. Level 0 is the noisiest, and has its own values.
 */
enum {
    /* Differences well below this, over a window's 64 pixels, are not evidence. */
    NOISE_FLOOR_FINE = 360,
    NOISE_FLOOR_COARSE = 240,
    /* Interpolation smooths noise away, which would otherwise favour small vectors over zero. */
    ZERO_BONUS = 10,
    /* The cost of a quarter pixel's mean distance from the neighbours, up to a cap that spares edges. */
    SMOOTHNESS_FINE = 13,
    SMOOTHNESS_COARSE = 10,
    SMOOTHNESS_CAP_FINE = 4,
    SMOOTHNESS_CAP_COARSE = 12,
    /* In a scan, the cost of each pixel from the inherited vector, so that a repeating pattern stays put. */
    SCAN_COST = 3,
    SCAN_COST_CAP = 16 * QUARTERS,
    SCAN_INDEX_BITS = 9,
    /* An object too small and slow for the levels above must walk from zero, and goes on while steps gain
     * this.
     */
    STEEP_GAIN = 48,
    MAX_STEPS = 4,
};

enum cell_flag {
    CELL_STILL_PARENTS = 1, /* the level above saw no motion here */
    CELL_POLISHED = 2,      /* no step of a quarter pixel improves its vector */
};

/* One cell, ready to be matched. */
struct cell {
    struct window window;
    const uint8_t *other; /* the other frame's features */
    int pitch, width, height;
    int x, y; /* of the window */
    int floor, limit;
    int index;
};

RULE int cell_index(const struct pyramid_level *level, int col, int row) {
    return within(row, 0, level->rows - 1) * level->cols + within(col, 0, level->cols - 1);
}

/* The window is centred on the cell, and moved to lie inside the frame. */
RULE void cell_open(struct cell *cell, const struct pyramid_plan *plan, const struct pyramid_step *step,
                    int direction, int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    int margin = (WINDOW - level->cell) / 2;
    cell->other = level->features[!direction];
    cell->pitch = level->feature_pitch;
    cell->width = level->luma.width;
    cell->height = level->luma.height;
    cell->x = most(0, least(col * level->cell - margin, cell->width - WINDOW));
    cell->y = most(0, least(row * level->cell - margin, cell->height - WINDOW));
    cell->floor = step->level ? NOISE_FLOOR_COARSE : NOISE_FLOOR_FINE;
    cell->limit = level->limit;
    cell->index = row * level->cols + col;
    window_load(&cell->window, level->features[direction] + (cell->y * cell->pitch + cell->x * FEATURE_BYTES),
                cell->pitch);
}

/* Linear between powers of two. */
RULE int log_scale(int value) {
    int zeros = LEADING_ZEROS(value);
    return ((30 - zeros) << 8) + (int)((uint32_t)value << zeros >> 23);
}

RULE int cost_of_sad(const struct cell *cell, int sad, struct vector vector) {
    return log_scale(sad + cell->floor) - (vector_is_zero(vector) ? ZERO_BONUS : 0);
}

RULE const uint8_t *cell_target(const struct cell *cell, struct vector vector) {
    int x = within(cell->x + (vector.dx >> 2), -WINDOW - 1, cell->width);
    int y = within(cell->y + (vector.dy >> 2), -WINDOW - 1, cell->height);
    return cell->other + (y * cell->pitch + x * FEATURE_BYTES);
}

RULE int cell_sad(const struct cell *cell, struct vector vector) {
    return window_sad(&cell->window, cell_target(cell, vector), cell->pitch, vector.dx & 3, vector.dy & 3);
}

/* The same, faster, for a vector of whole pixels. */
RULE int cell_sad_whole(const struct cell *cell, struct vector vector) {
    return window_sad_whole(&cell->window, cell_target(cell, vector), cell->pitch);
}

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

/* Considers each of the vectors whose bit is set in `wanted`, in order, unless it repeats an earlier one. */
RULE void consider_each(struct choice *best, const struct cell *cell, const struct neighbours *neighbours,
                        const struct neighbours *candidates, unsigned wanted, int level) {
    ROLLED
    for (wanted &= ~neighbours_repeated(candidates); wanted; wanted &= wanted - 1) {
        struct vector vector = neighbours_get(candidates, 31 - LEADING_ZEROS(wanted & -wanted));
        *best = better_of(*best, weigh(cell, neighbours, vector, level));
    }
}

RULE uint8_t shade_at(const struct pyramid_level *level, int direction, int col, int row) {
    int x = least(col * level->cell + level->cell / 2, level->luma.width - 1);
    int y = least(row * level->cell + level->cell / 2, level->luma.height - 1);
    const uint8_t *lower = level->luma.pixels[direction] + y * level->luma.pitch;
    const uint8_t *upper = y ? lower - level->luma.pitch : lower;
    return (uint8_t)((upper[most(x - 1, 0)] + upper[x] + lower[most(x - 1, 0)] + lower[x]) >> 2);
}

/* Starts from the best of the four nearest cells of the level above, or from zero at the top. */
RULE void inherit_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    struct vector parents[8];
    UNROLLED
    for (int i = 0; i < 4; i++) {
        parents[i] = vector_of(0, 0);
        if (step->level < plan->top) {
            const struct pyramid_level *above = level + 1;
            bool same_grid = level->cell == 2 * above->cell;
            int parent_col = same_grid ? col : col / 2 + i % 2 * (col % 2 * 2 - 1);
            int parent_row = same_grid ? row : row / 2 + i / 2 * (row % 2 * 2 - 1);
            struct vector parent =
                above->grids[direction].vectors[0][cell_index(above, parent_col, parent_row)];
            parents[i] = vector_within(2 * parent.dx, 2 * parent.dy, level->limit);
        }
        parents[4 + i] = parents[i % 3 ? i : 0]; /* weights of 3, 2, 2 and 1, by nearness */
    }
    struct neighbours neighbours = neighbours_of(parents);
    struct cell cell;
    cell_open(&cell, plan, step, direction, col, row);
    struct choice best = {parents[0], 0, INT16_MAX};
    consider_each(&best, &cell, &neighbours, &neighbours, 0xf, step->level);

    const struct cell_grid *grid = &level->grids[direction];
    grid->vectors[step->buffer][cell.index] = best.vector;
    grid->cost[cell.index] = (int16_t)best.cost;
    grid->shade[cell.index] = shade_at(level, direction, col, row);
    grid->flags[cell.index] = neighbours_equal(&neighbours, vector_of(0, 0)) == 0xff ? CELL_STILL_PARENTS : 0;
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
    cell_open(&scan->cell, plan, step, direction, col, row);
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

/* The least key over all (x, y) in the span wins. */
RULE int scan_key(const struct scan *scan, int x, int y) {
    struct vector vector = scan_vector(scan, x, y);
    int sad = cell_sad_whole(&scan->cell, vector);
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

/* Tries a step each way along both axes, and if both axes gain, the diagonal. The first four do not depend on
 * each other, so a CPU overlaps them. */
RULE void refine(struct choice *best, const struct cell *cell, const struct neighbours *neighbours,
                 int stride, int level) {
    const struct vector from = best->vector;
    struct choice across = *best;
    struct choice down = *best;
    OVERLAPPED
    for (int i = 0; i < 4; i++) {
        struct vector vector =
            vector_within(from.dx + stride * neighbour_x(i), from.dy + stride * neighbour_y(i), cell->limit);
        struct choice next = weigh(cell, neighbours, vector, level);
        across = i < 2 ? better_of(across, next) : across;
        down = i < 2 ? down : better_of(down, next);
    }
    bool both = most(across.energy, down.energy) < best->energy;
    *best = better_of(across, down);
    if (both)
        *best = better_of(*best, weigh(cell, neighbours, vector_of(across.vector.dx, down.vector.dy), level));
}

/* Tries the vectors of four adjacent cells and four diagonal ones, then small steps. */
RULE void improve_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const struct vector *before = grid->vectors[step->buffer];
    struct neighbours neighbours = neighbours_around(before, level->cols, level->rows, col, row, 1);
    struct neighbours candidates = neighbours_around(before, level->cols, level->rows, col, row, step->jump);
    struct cell cell;
    cell_open(&cell, plan, step, direction, col, row);
    struct vector own = before[cell.index];
    int cost = grid->cost[cell.index];
    struct choice best = {own, cost, cost + smoothness_cost(&neighbours, own, step->level)};
    consider_each(&best, &cell, &neighbours, &candidates,
                  0xff & ~neighbours_near(&candidates, own, step->near), step->level);

    int flags = grid->flags[cell.index];
    if (!(flags & CELL_POLISHED) || !vector_equal(best.vector, own)) {
        struct choice start;
        int most_steps = !step->level && flags & CELL_STILL_PARENTS ? MAX_STEPS : 1;
        int steps = 0;
        ROLLED
        do {
            start = best;
            refine(&best, &cell, &neighbours, step->stride, step->level);
        } while (++steps < most_steps && best.cost + STEEP_GAIN < start.cost);
        bool polished = step->stride == 1 && vector_equal(best.vector, start.vector);
        grid->flags[cell.index] = (uint8_t)((flags & ~CELL_POLISHED) | (polished ? CELL_POLISHED : 0));
    }
    grid->vectors[!step->buffer][cell.index] = best.vector;
    grid->cost[cell.index] = (int16_t)best.cost;
    if (!step->last)
        return;
    struct vector zero = vector_of(0, 0);
    int zero_cost =
        vector_is_zero(best.vector) ? best.cost : cost_of_sad(&cell, cell_sad_whole(&cell, zero), zero);
    grid->gain[cell.index] = (int16_t)(zero_cost - best.cost);
}
