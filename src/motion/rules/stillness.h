/* The rules that keep a fixed camera's background still, and spare it the search. Include a backend's
 * primitives first. */
#pragma once

#include "motion/rules/block_sad.h"
#include "motion/rules/cell.h"

enum {
    /* Windows on a grid over level 1 vote on whether the camera moves. */
    VOTERS_ACROSS = 16,
    VOTERS = VOTERS_ACROSS * VOTERS_ACROSS,
    VOTES_TO_MOVE = 80,
    /* One still window outvotes two moving ones, as objects may cover much of a fixed camera's picture. */
    VOTE_FOR_STILL = -2,
    VOTE_NOISE = 200,
    /* Noise does not leave a squared mismatch this large. */
    VOTE_MISMATCH = 150000,
    /* A window whose luma has changed by no more than this, in sum, could not gain enough to move. */
    UNCHANGED_SAD = 40,
    /* To move where the level above saw no motion, a cell must beat zero by this much alone, which is half
     * the SAD, or by these on average with its neighbours. Noise alone gains less. */
    GAIN_ALONE = 256,
    GAIN_TOGETHER_FINE = 90,
    GAIN_TOGETHER_COARSE = 145,
    NOISY_LEVELS = 3,
    /* Above level 1, noise does not leave a SAD this large, so less gain will do. */
    BEYOND_NOISE_SAD = 2500,
    GAIN_TOGETHER_BEYOND_NOISE = 60,
    /* The bands that a codec leaves in a flat sky shift at each keyframe, and differ by less than this. */
    BANDING_SAD = 500,
};

/* A window votes for motion if a step explains a tenth of its mismatch, and for stillness if it has texture
 * and that step is below a twentieth of a pixel. */
RULE int camera_vote(const struct pyramid_plan *plan, int voter) {
    const struct pyramid_level *level = &plan->levels[1];
    struct cell cell;
    cell_open(&cell, plan, 1, FORWARD, (2 * (voter % VOTERS_ACROSS) + 1) * level->cols / (2 * VOTERS_ACROSS),
              (2 * (voter / VOTERS_ACROSS) + 1) * level->rows / (2 * VOTERS_ACROSS));
    const struct products sums = cell_products(&cell, vector_of(0, 0));
    const float explained = explained_by(solve_products(sums), sums);
    const int noise = sums.rr + VOTE_NOISE, texture = sums.xx + sums.yy;
    if (explained > 0.1F * (float)noise || sums.rr > VOTE_MISMATCH)
        return 1;
    return texture > noise && 100 * explained < (float)texture ? VOTE_FOR_STILL : 0;
}

RULE bool window_is_unchanged(const struct pyramid_level *level, int col, int row) {
    const struct block window = {window_start(level, col, level->luma.width),
                                 window_start(level, row, level->luma.height),
                                 least(WINDOW, level->luma.width), least(WINDOW, level->luma.height)};
    return block_sad(&level->luma, window, vector_of(0, 0)) <= UNCHANGED_SAD;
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
