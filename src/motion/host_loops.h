/* Applies the rules to every cell or block. Each instruction set includes this after its primitives, which
 * are then inlined. */
#pragma once

#include "motion/plan.h"
#include "motion/rules/appearance.h"
#include "motion/rules/matching.h"
#include "motion/rules/relaxation.h"

#include <endian.h>
#include <string.h>

RULE void scan_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction, int col,
                    int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    if (level->grids[direction].flags[row * level->cols + col] & CELL_POLISHED)
        return;
    struct scan scan;
    scan_open(&scan, plan, step, direction, col, row);
    int key = INT32_MAX;
    const struct cell *cell = &scan.cell;
    const int top = cell->y + (scan.corner.dy >> 2);
    const bool is_unclamped = top >= -WINDOW - 1 && top + scan.span <= cell->height;
    for (int x = 0; x < scan.span; x++) {
        for (int y = 0; y < scan.span; y += SADS_DOWN) {
            int sads[SADS_DOWN];
            const int count = least(SADS_DOWN, scan.span - y);
            if (is_unclamped && !window_sads_down(&cell->window, cell_target(cell, scan_vector(&scan, x, y)),
                                                  cell->pitch, scan.sad_to_beat, sads))
                continue;
            for (int i = 0; i < count; i++)
                key = least(key, scan_key(&scan, x, y + i,
                                          is_unclamped ? sads[i]
                                                       : cell_sad_whole(cell, scan_vector(&scan, x, y + i))));
        }
    }
    scan_adopt(&scan, &level->grids[direction], step->buffer, key);
}

typedef void cell_rule(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row);

/* Takes the cells eight at a time, as most of a fixed camera's are not awake. */
RULE void apply(cell_rule *rule, const struct pyramid_plan *given, struct pyramid_step step, int direction) {
    const struct pyramid_plan plan = *given; /* which the compiler knows that no store changes */
    const struct pyramid_level *level = &plan.levels[step.level];
    const int cols = level->cols, rows = level->rows;
    const uint8_t *awake = level->grids[direction].awake;
    for (int row = 0; row < rows; row++, awake += cols) {
        for (int first = 0; first < cols; first += 8) {
            uint64_t eight = 0;
            memcpy(&eight, awake + first, sizeof eight);
            eight = le64toh(eight) & UINT64_MAX >> 8 * most(0, first + 8 - cols);
            for (; eight; eight &= eight - 1)
                rule(&plan, &step, direction, first + __builtin_ctzll(eight) / 8, row);
        }
    }
}

/* As cell_rest() for every cell. */
static void rest_grid(const struct cell_grid *grid, size_t cells) {
    const struct mesh *mesh = &grid->mesh;
    void *const zeroed[] = {grid->vectors[0], grid->vectors[1], mesh->dx[0], mesh->dx[1], mesh->dy[0],
                            mesh->dy[1],      mesh->xy,         mesh->x,     mesh->y,     mesh->like_right,
                            mesh->like_down,  mesh->right,      mesh->down};
    for (size_t i = 0; i < COUNT_OF(zeroed); i++)
        memset(zeroed[i], 0, cells * sizeof(float));
    for (size_t i = 0; i < cells; i++)
        mesh->xx[i] = mesh->yy[i] = 1;
}

static void inherit(const struct pyramid_plan *given, struct pyramid_step step, int direction) {
    const struct pyramid_plan plan = *given;
    const struct pyramid_level *level = &plan.levels[step.level];
    const struct cell_grid *grid = &level->grids[direction];
    if (!plan.survey->camera_moves)
        rest_grid(grid, (size_t)level->cols * (size_t)level->rows);
    for (int col = 0; col < level->cols; col++) {
        rest_margins(level, &grid->mesh, col, 0);
        rest_margins(level, &grid->mesh, col, level->rows - 1);
    }
    memset(grid->awake + level->cols * level->rows, 0, MESH_SPARE_CELLS);
    for (int row = 0; row < level->rows; row++)
        for (int col = 0; col < level->cols; col++)
            inherit_cell(&plan, &step, direction, col, row);
}

enum { REALS = sizeof(reals) / sizeof(float) }; /* NOLINT(bugprone-sizeof-expression) */

RULE bool any_awake(const uint8_t *awake) {
    uint64_t several = 0;
    memcpy(&several, awake, REALS);
    return several;
}

static void relax(const struct pyramid_level *level, const struct pyramid_step *step, int direction) {
    const struct cell_grid grid = level->grids[direction];
    const int cols = level->cols, cells = cols * level->rows;
    for (int round = 0; round < step->rounds; round++) {
        for (int i = 0; i < cells; i += REALS)
            if (any_awake(grid.awake + i))
                weigh_pulls(&grid.mesh, cols, i, step->stiffness);
        for (int sweep = 0; sweep < step->sweeps; sweep++)
            for (int i = 0; i < cells; i += REALS)
                if (any_awake(grid.awake + i))
                    sweep_cells(&grid.mesh, cols, i, sweep);
    }
}

RULE void round_rule(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction, int col,
                     int row) {
    const struct pyramid_level *level = &plan->levels[step->level];
    round_cell(&level->grids[direction], row * level->cols + col, level->limit);
}

static void survey_frame(const struct pyramid_plan *plan) {
    int votes = 0;
    for (int i = 0; i < VOTERS; i++)
        votes += camera_vote(plan, i);
    plan->survey->camera_moves = votes > VOTES_TO_MOVE;
    for (int level = 0; !plan->survey->camera_moves && level < NOISY_LEVELS; level++) {
        int changes = 0;
        for (int i = 0; i < VOTERS; i++)
            changes += voter_change(plan, level, i);
        plan->survey->most_noise[level] = most_noise_of(changes);
    }
}

static void run_step(const struct pyramid_plan *restrict plan, const struct pyramid_step *step,
                     int direction) {
    switch (step->kind) {
    case STEP_INHERIT:
        if (step->level == plan->top && direction == FORWARD)
            survey_frame(plan);
        inherit(plan, *step, direction);
        break;
    case STEP_SCAN:
        apply(scan_cell, plan, *step, direction);
        break;
    case STEP_IMPROVE:
        apply(improve_cell, plan, *step, direction);
        break;
    case STEP_SETTLE:
        apply(settle_cell, plan, *step, direction);
        break;
    case STEP_CHECK:
        apply(check_cell, plan, *step, direction);
        break;
    case STEP_FILL:
        apply(fill_cell, plan, *step, direction);
        break;
    case STEP_MEDIAN:
        apply(median_cell, plan, *step, direction);
        break;
    case STEP_LINEARISE:
        apply(linearise_cell, plan, *step, direction);
        break;
    case STEP_RELAX:
        relax(&plan->levels[step->level], step, direction);
        apply(round_rule, plan, *step, direction);
        break;
    }
}

/* Searches each partition of one block by itself. */
static void search_partitions(const struct guided_plan *plan, int col, int row) {
    const struct vector predictor = predictor_of(plan, row * plan->cols + col);
    const int side = plan->block, reach = is_in_region(plan, col, row) ? plan->range : -1;
    for (int shape = 0; shape < PARTITION_SHAPES; shape++) {
        const int width = min_int(side, partition_width(shape)),
                  height = min_int(side, partition_height(shape));
        for (int i = 0; plan->vectors[shape] && i < side / width * (side / height); i++) {
            const struct block block = clipped_block(&plan->luma, col * side + i * width % side,
                                                     row * side + i * width / side * height, width, height);
            uint64_t best = UINT64_MAX;
            for (int dy = -reach; dy <= reach && block.width > 0 && block.height > 0; dy++) {
                for (int dx = -reach; dx <= reach; dx++) {
                    const uint64_t rank = rank_at(plan, block, predictor, dx, dy);
                    best = rank < best ? rank : best;
                }
            }
            store_rank(plan, shape, block.x, block.y, predictor, best);
        }
    }
}

typedef void block_rule(const struct finish_plan *plan, struct block block, int col, int row);

/* Whole blocks of 8x8 get code of their own, in which the size is a constant. */
RULE void apply_to_blocks(block_rule *rule, const struct finish_plan *plan) {
    for (int row = 0; row < plan->rows; row++) {
        const bool is_small = plan->block == 8 && block_at(plan, 0, row).height == 8;
        int col = 0;
        for (; is_small && col < plan->luma.width / 8; col++)
            rule(plan, (struct block){8 * col, row * plan->block_height, 8, 8}, col, row);
        for (; col < plan->cols; col++)
            rule(plan, block_at(plan, col, row), col, row);
    }
}

static void run_finish(const struct finish_plan *given) {
    const struct finish_plan copy = *given;
    const struct finish_plan *plan = &copy;
    if (plan->cell && plan->block >= plan->cell)
        apply_to_blocks(adopt_cells, plan);
    else if (finish_moves_vectors(plan))
        for (int i = 0; i < plan->parts; i++)
            finish_part(plan, i);
    for (int row = 0; plan->result.confidence && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            rate_block(plan, col, row);
    for (int row = 0; plan->result.activity && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            measure_activity(plan, col, row);
    if (plan->result.appearance)
        apply_to_blocks(measure_appearance, plan);
}
