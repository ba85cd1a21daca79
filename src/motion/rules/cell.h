/* A cell of the pyramid, and what it costs to match it at a vector. Include a backend's primitives first. */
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
    /* Outside the frame there is nothing to match. So that a vector can lead there, this many 16ths of the
       SAD are forgiven. */
    OUTSIDE_DISCOUNT = 8,
};

enum cell_flag {
    CELL_AT_REST = 1,  /* the camera is still, and the level above saw no motion here */
    CELL_POLISHED = 2, /* no gradient step improves its vector */
};

/* One cell, ready to be matched. */
struct cell {
    struct window window;
    const uint8_t *own;   /* the window's features */
    const uint8_t *other; /* the other frame's */
    int pitch, width, height;
    int x, y; /* of the window */
    int floor, limit;
    int index;
};

RULE int cell_index(const struct pyramid_level *level, int col, int row) {
    return within(row, 0, level->rows - 1) * level->cols + within(col, 0, level->cols - 1);
}

/* The window is centred on the cell, and moved to lie inside the frame. */
RULE int window_start(const struct pyramid_level *level, int place, int side) {
    return most(0, least(place * level->cell - (WINDOW - level->cell) / 2, side - WINDOW));
}

RULE void cell_open(struct cell *cell, const struct pyramid_plan *plan, int depth, int direction, int col,
                    int row) {
    const struct pyramid_level *level = &plan->levels[depth];
    cell->other = level->features[!direction];
    cell->pitch = level->feature_pitch;
    cell->width = level->luma.width;
    cell->height = level->luma.height;
    cell->x = window_start(level, col, cell->width);
    cell->y = window_start(level, row, cell->height);
    cell->floor = depth ? NOISE_FLOOR_COARSE : NOISE_FLOOR_FINE;
    cell->limit = level->limit;
    cell->index = row * level->cols + col;
    cell->own = level->features[direction] + (cell->y * cell->pitch + cell->x * FEATURE_BYTES);
    window_load(&cell->window, cell->own, cell->pitch);
}

RULE bool cell_stays_inside(const struct cell *cell, struct vector vector) {
    return (unsigned)(QUARTERS * cell->x + vector.dx) <=
               (unsigned)(QUARTERS * most(0, cell->width - WINDOW)) &&
           (unsigned)(QUARTERS * cell->y + vector.dy) <=
               (unsigned)(QUARTERS * most(0, cell->height - WINDOW));
}

RULE int window_overlap(int start, int side) {
    return most(0, least(start + WINDOW, side) - most(start, 0));
}

RULE int cost_of_sad(const struct cell *cell, int sad, struct vector vector) {
    if (!cell_stays_inside(cell, vector)) {
        const int outside = WINDOW * WINDOW - window_overlap(cell->x + (vector.dx >> 2), cell->width) *
                                                  window_overlap(cell->y + (vector.dy >> 2), cell->height);
        sad = most(0, sad - (window_contrast(&cell->window, cell->pitch) * outside * OUTSIDE_DISCOUNT >> 10));
    }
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

RULE const uint8_t *cell_at_rest(const struct cell *cell) {
    return cell->other + (cell->y * cell->pitch + cell->x * FEATURE_BYTES);
}

RULE int cell_sad_at_rest(const struct cell *cell) {
    return window_sad_whole(&cell->window, cell_at_rest(cell), cell->pitch);
}

RULE struct products cell_products(const struct cell *cell, struct vector vector) {
    return window_products(cell->own, cell_target(cell, vector), cell->pitch, vector.dx & 3, vector.dy & 3);
}

/* The Lucas-Kanade step towards the best match, in halves of a pixel. Damping shortens it along a direction
 * in which the window has little texture. */
struct gradient_step {
    float dx, dy;
};

RULE struct gradient_step solve_products(struct products sums) {
    const float extra = 0.03F * (float)sums.rr + 4;
    const float xx = (float)sums.xx + extra, xy = (float)sums.xy, yy = (float)sums.yy + extra;
    const float inverse = 1 / (xx * yy - xy * xy);
    struct gradient_step step = {(yy * (float)sums.xr - xy * (float)sums.yr) * inverse,
                                 (xx * (float)sums.yr - xy * (float)sums.xr) * inverse};
    return step;
}

/* The part of the squared mismatch that the step would remove. */
RULE float explained_by(struct gradient_step step, struct products sums) {
    return step.dx * (float)sums.xr + step.dy * (float)sums.yr;
}
