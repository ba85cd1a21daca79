/* The rules that keep a fixed camera's background still, and spare it the search. Include a backend's
 * primitives first. */
#pragma once

#include "motion/rules/cell.h"

enum {
    /* Windows on a grid over level 1 vote on whether the camera moves. On each noisy level, such windows also
       show how much the picture usually changes. */
    VOTERS_ACROSS = 16,
    VOTERS = VOTERS_ACROSS * VOTERS_ACROSS,
    VOTES_TO_MOVE = 80,
    /* One still window outvotes two moving ones, as objects may cover much of a fixed camera's picture. */
    VOTE_FOR_STILL = -2,
    VOTE_NOISE = 200,
    /* Noise does not leave a squared mismatch this large. */
    VOTE_MISMATCH = 150000,
    /* A codec's blocks leave this much texture on a plain surface, and a change of exposure seems to move it.
     */
    VOTE_TEXTURE = 1200,
    /* A window that has changed by less than this could hardly gain enough to move. */
    UNCHANGED_SAD = 300,
    /* Noise may cost this much more than is usual, which is about half as much SAD again. */
    NOISE_SPREAD = 128,
    /* To move where the level above saw no motion, a cell must beat zero by this much alone, which is half
     * the SAD, or by these on average with its neighbours. Noise alone gains less. */
    GAIN_ALONE = 256,
    GAIN_TOGETHER_FINE = 90,
    GAIN_TOGETHER_COARSE = 145,
    /* Above level 1, noise does not leave a SAD this large, so less gain will do. */
    BEYOND_NOISE_SAD = 2500,
    GAIN_TOGETHER_BEYOND_NOISE = 60,
    /* The bands that a codec leaves in a flat sky shift at each keyframe, and differ by less than this. */
    BANDING_SAD = 500,
};

RULE void voter_open(struct cell *cell, const struct pyramid_plan *plan, int depth, int voter) {
    const struct pyramid_level *level = &plan->levels[depth];
    cell_open(cell, plan, depth, FORWARD,
              (2 * (voter % VOTERS_ACROSS) + 1) * level->cols / (2 * VOTERS_ACROSS),
              (2 * (voter / VOTERS_ACROSS) + 1) * level->rows / (2 * VOTERS_ACROSS));
}

/* A window votes for motion if a step explains a tenth of its mismatch, or a fifth if it is plain, and for
 * stillness if it has texture and that step is below a twentieth of a pixel. */
RULE int camera_vote(const struct pyramid_plan *plan, int voter) {
    struct cell cell;
    voter_open(&cell, plan, 1, voter);
    const struct products sums = cell_products(&cell, vector_of(0, 0));
    const float explained = explained_by(solve_products(sums), sums);
    const int noise = sums.rr + VOTE_NOISE, texture = sums.xx + sums.yy;
    if (explained > (texture > VOTE_TEXTURE ? 0.1F : 0.2F) * (float)noise || sums.rr > VOTE_MISMATCH)
        return 1;
    return texture > noise && 100 * explained < (float)texture ? VOTE_FOR_STILL : 0;
}

RULE int voter_change(const struct pyramid_plan *plan, int depth, int voter) {
    struct cell cell;
    voter_open(&cell, plan, depth, voter);
    return log_scale(cell_sad_at_rest(&cell) + cell.floor);
}

/* From the sum of voter_change(). Where most of the picture moves, that mean is not the noise's. */
RULE int most_noise_of(int changes) {
    return least(changes / VOTERS + NOISE_SPREAD, log_scale(BEYOND_NOISE_SAD + NOISE_FLOOR_FINE));
}

/* Whether a cell needs no search: it has hardly changed, or only as noise does, which no step explains. */
RULE bool cell_is_quiet(const struct cell *cell, const struct pyramid_plan *plan, int depth) {
    const int sad = cell_sad_at_rest(cell);
    if (sad < (depth ? BANDING_SAD : UNCHANGED_SAD))
        return true;
    if (depth >= NOISY_LEVELS || log_scale(sad + cell->floor) > plan->survey->most_noise[depth])
        return false;
    const struct products sums = window_products(cell->own, cell_at_rest(cell), cell->pitch, 0, 0);
    return explained_by(solve_products(sums), sums) < 0.12F * (float)sums.rr;
}

/* Nothing pulls at such a cell, so a sweep leaves it at zero, and may as well pass it over. */
RULE void mesh_rest(const struct mesh *mesh, int index) {
    mesh->dx[0][index] = mesh->dx[1][index] = mesh->dy[0][index] = mesh->dy[1][index] = 0;
    mesh->xx[index] = mesh->yy[index] = 1;
    mesh->xy[index] = mesh->x[index] = mesh->y[index] = 0;
    mesh->like_right[index] = mesh->like_down[index] = mesh->right[index] = mesh->down[index] = 0;
}

RULE void cell_rest(const struct cell_grid *grid, int index) {
    grid->vectors[0][index] = grid->vectors[1][index] = vector_of(0, 0);
    mesh_rest(&grid->mesh, index);
}

/* A place `offset` from `own`, or twice as far the other way if that is off the grid. */
RULE int place_inside(int own, int offset, int count) {
    return own + offset < 0 || own + offset >= count ? own - 2 * offset : own + offset;
}

/* On the noisy levels, the eight witnesses are cells whose windows do not overlap. */
RULE int gain_around(const struct pyramid_level *level, const int16_t *gains, bool noisy, int col, int row) {
    int apart = WINDOW / level->cell;
    int gain = gains[row * level->cols + col];
    UNROLLED
    for (int i = 0; i < 8; i++) {
        int x = noisy ? place_inside(col, apart * neighbour_x(i), level->cols) : col + neighbour_x(i);
        int y = noisy ? place_inside(row, apart * neighbour_y(i), level->rows) : row + neighbour_y(i);
        gain += gains[cell_index(level, x, y)];
    }
    return gain;
}

RULE void settle_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                      int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    int index = row * level->cols + col;
    struct vector *vector = &grid->vectors[step->buffer][index];
    if (!(grid->flags[index] & CELL_AT_REST) || vector_is_zero(*vector))
        return;
    int gain = grid->gain[index];
    const int zero_cost = grid->cost[index] + gain;
    const bool zero_fits = step->level && zero_cost < log_scale(BANDING_SAD + NOISE_FLOOR_COARSE);
    const int needed = !step->level ? GAIN_TOGETHER_FINE
                       : step->level > 1 && zero_cost > log_scale(BEYOND_NOISE_SAD)
                           ? GAIN_TOGETHER_BEYOND_NOISE
                           : GAIN_TOGETHER_COARSE;
    if (zero_fits || (gain <= GAIN_ALONE &&
                      gain_around(level, grid->gain, step->level < NOISY_LEVELS, col, row) <= 9 * needed))
        *vector = vector_of(0, 0);
}
