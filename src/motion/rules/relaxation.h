/* The rules that take a level's vectors from quarter pixels to real numbers. Each cell's window asks for the
 * vector that a Lucas-Kanade step leads to, as firmly as its texture stands out from its mismatch. Neighbours
 * pull at each other, less so across an edge in the picture or in the motion. Sweeps bring the two into
 * balance.
 *
 * Only +, -, *, / and square roots are used, in a fixed order and never fused. IEEE 754 defines these
 * exactly, so all backends agree bit for bit. A `reals` holds one number, or a SIMD register of them for
 * cells in a row. */
#pragma once

#include "motion/rules/cleaning.h"

/* A window's firmness is its texture over the sum of its squared mismatch, this floor, and this share of the
 * texture. */
static const float MISMATCH_FLOOR = 500, TEXTURE_DOUBT = 0.02F;
/* It is this much less for a cell that is not trusted, or whose match leaves the frame. */
static const float DOUBTFUL_WEIGHT = 0.1F;
/* How firmly a cell with no other pull stays where it started. */
static const float INERTIA = 0.003F;
/* A resting cell that matching left at zero is held there by this, and by this share of its own firmness. */
static const float HOLD_AT_REST = 0.2F, HOLD_BY_TEXTURE = 0.6F;
/* It is let go if a step explains this share of its squared mismatch and this floor, which noise does not do.
 * That finds motion of under half a pixel, which gains too little to count in the matching. */
static const float CREEP_SHARE = 0.4F, CREEP_FLOOR = 5000;
/* In a picture with more noise than this SAD and its floor, an encoder itself shifts blocks by a quarter
 * pixel. */
enum { CREEP_NOISE = 1500 };
/* In squared quarter pixels: the pull levels off below the first difference, and fades above the second. */
static const float LEAST_DIFFERENCE = 0.25F, EDGE_DIFFERENCE = 50;
static const float REST_RADIUS = 1.5F;
static const float OVERSHOOT = 1.6F;

RULE float likeness_of_cells(const struct cell_grid *grid, int index, int other, bool exists) {
    return exists && grid->awake[other] ? (float)likeness(grid->shade[index], grid->shade[other]) / MOST_ALIKE
                                        : 0;
}

/* The pull is that of total variation where vectors differ little, and fades where they differ by pixels. It
 * is the stiffness divided by this. */
#define SLACK(squared, root) (root((squared) + LEAST_DIFFERENCE) * ((squared) * (1 / EDGE_DIFFERENCE) + 1))

/* Of the adjacent cells that are not awake, and so take no part in the sweeps. */
RULE int likeness_of_sleepers(const struct pyramid_level *level, const struct cell_grid *grid, int col,
                              int row) {
    int sum = 0;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        const int other = neighbour_index(i, level->cols, level->rows, col, row, 1);
        sum += grid->awake[other] ? 0 : likeness(grid->shade[row * level->cols + col], grid->shade[other]);
    }
    return sum;
}

RULE void linearise_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                         int col, int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    const struct cell_grid *grid = &level->grids[direction];
    const struct mesh *mesh = &grid->mesh;
    const int index = row * level->cols + col;
    const struct vector vector = grid->vectors[0][index];
    struct cell cell;
    cell_open(&cell, plan, step->level, direction, col, row);
    const struct products sums = cell_products(&cell, vector);

    /* A quarter pixel changes the mismatch by half of a central difference. */
    const float trust = cell_stays_inside(&cell, vector) && grid->trusted[index] ? 1 : DOUBTFUL_WEIGHT;
    const float half =
        0.5F * trust / ((float)sums.rr + MISMATCH_FLOOR + TEXTURE_DOUBT * (float)(sums.xx + sums.yy));
    const float xx = 0.5F * half * (float)sums.xx, xy = 0.5F * half * (float)sums.xy,
                yy = 0.5F * half * (float)sums.yy;

    /* The start keeps the fraction that it inherited, unless matching has moved it. */
    const float at_x = vector.dx, at_y = vector.dy;
    const bool is_kept = fabsf(mesh->dx[0][index] - at_x) + fabsf(mesh->dy[0][index] - at_y) <= 1;
    const float dx = is_kept ? mesh->dx[0][index] : at_x, dy = is_kept ? mesh->dy[0][index] : at_y;
    if (!step->level && grid->flags[index] & CELL_AT_REST &&
        plan->survey->most_noise[0] < log_scale(CREEP_NOISE) &&
        explained_by(solve_products(sums), sums) > CREEP_SHARE * ((float)sums.rr + CREEP_FLOOR))
        grid->flags[index] &= (uint8_t)~CELL_AT_REST;
    float hold = grid->flags[index] & CELL_AT_REST && vector_is_zero(vector)
                     ? HOLD_AT_REST + HOLD_BY_TEXTURE * (xx + yy)
                     : 0;
    if (!plan->survey->camera_moves)
        hold += step->stiffness * (float)likeness_of_sleepers(level, grid, col, row) / MOST_ALIKE /
                SLACK(dx * dx + dy * dy, sqrtf);
    mesh->dx[0][index] = mesh->dx[1][index] = dx;
    mesh->dy[0][index] = mesh->dy[1][index] = dy;
    mesh->xx[index] = xx + INERTIA + hold;
    mesh->xy[index] = xy;
    mesh->yy[index] = yy + INERTIA + hold;
    mesh->x[index] = xx * at_x + xy * at_y + half * (float)sums.xr + INERTIA * dx;
    mesh->y[index] = xy * at_x + yy * at_y + half * (float)sums.yr + INERTIA * dy;
    mesh->like_right[index] = likeness_of_cells(grid, index, index + 1, col + 1 < level->cols);
    mesh->like_down[index] = likeness_of_cells(grid, index, index + level->cols, row + 1 < level->rows);
}

RULE reals pull_between(const struct mesh *mesh, int index, int other, float stiffness) {
    const reals dx = reals_load(mesh->dx[0] + index) - reals_load(mesh->dx[0] + other);
    const reals dy = reals_load(mesh->dy[0] + index) - reals_load(mesh->dy[0] + other);
    const reals squared = dx * dx + dy * dy;
    return stiffness / SLACK(squared, reals_root);
}

RULE void weigh_pulls(const struct mesh *mesh, int cols, int index, float stiffness) {
    reals_store(mesh->right + index,
                reals_load(mesh->like_right + index) * pull_between(mesh, index, index + 1, stiffness));
    reals_store(mesh->down + index,
                reals_load(mesh->like_down + index) * pull_between(mesh, index, index + cols, stiffness));
}

struct pulls {
    reals left, right, up, down;
};

RULE reals pulled(const struct pulls *pulls, const float *own, int cols) {
    return (pulls->left * reals_load(own - 1) + pulls->right * reals_load(own + 1)) +
           (pulls->up * reals_load(own - cols) + pulls->down * reals_load(own + cols));
}

/* Far finer than any result, but it keeps values from decaying into subnormal numbers, which are slow. */
RULE reals coarsened(reals value) {
    return value + 64 - 64;
}

/* Solves each cell's equations with its neighbours held where they are. Overshooting from the value of two
 * sweeps ago converges as over-relaxation does, and lets the cells be taken in any order. */
RULE void sweep_cells(const struct mesh *mesh, int cols, int index, int sweep) {
    const float overshoot = sweep ? OVERSHOOT : 1;
    const float *from_x = sweep % 2 ? mesh->dx[1] : mesh->dx[0],
                *from_y = sweep % 2 ? mesh->dy[1] : mesh->dy[0];
    float *to_x = sweep % 2 ? mesh->dx[0] : mesh->dx[1], *to_y = sweep % 2 ? mesh->dy[0] : mesh->dy[1];
    const struct pulls pulls = {reals_load(mesh->right + index - 1), reals_load(mesh->right + index),
                                reals_load(mesh->down + index - cols), reals_load(mesh->down + index)};
    const reals total = (pulls.left + pulls.right) + (pulls.up + pulls.down);
    const reals xx = reals_load(mesh->xx + index) + total, yy = reals_load(mesh->yy + index) + total;
    const reals xy = reals_load(mesh->xy + index);
    const reals x = reals_load(mesh->x + index) + pulled(&pulls, from_x + index, cols);
    const reals y = reals_load(mesh->y + index) + pulled(&pulls, from_y + index, cols);
    const reals scale = overshoot / (xx * yy - xy * xy);
    reals_store(to_x + index,
                coarsened((1 - overshoot) * reals_load(to_x + index) + (yy * x - xy * y) * scale));
    reals_store(to_y + index,
                coarsened((1 - overshoot) * reals_load(to_y + index) + (xx * y - xy * x) * scale));
}

/* After the last sweep. A resting cell that has hardly moved has only followed noise. */
RULE void round_cell(const struct cell_grid *grid, int index, int limit) {
    const bool rests = grid->flags[index] & CELL_AT_REST && vector_is_zero(grid->vectors[0][index]) &&
                       fabsf(grid->mesh.dx[0][index]) + fabsf(grid->mesh.dy[0][index]) < REST_RADIUS;
    if (rests)
        grid->mesh.dx[0][index] = grid->mesh.dy[0][index] = 0;
    grid->vectors[0][index] =
        vector_within(nearest_int(grid->mesh.dx[0][index]), nearest_int(grid->mesh.dy[0][index]), limit);
}
