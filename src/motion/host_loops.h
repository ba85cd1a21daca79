/* Applies the rules to every cell or block. Each instruction set includes this after its primitives, which
 * are then inlined. */
#pragma once

#include "motion/plan.h"
#include "motion/rules/appearance.h"
#include "motion/rules/matching.h"
#include "motion/rules/relaxation.h"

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

RULE void apply(cell_rule *rule, const struct pyramid_plan *restrict plan, struct pyramid_step step,
                int direction) {
    const struct pyramid_level *level = &plan->levels[step.level];
    const int cols = level->cols, rows = level->rows;
    const uint8_t *awake = level->grids[direction].awake;
    for (int row = 0; row < rows; row++, awake += cols)
        for (int col = 0; col < cols; col++)
            if (rule == inherit_cell || awake[col])
                rule(plan, &step, direction, col, row);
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
    memset(grid.awake + cells, 0, MESH_SPARE_CELLS);
    for (int round = 0; round < step->rounds; round++) {
        for (int i = 0; i < cells; i += REALS)
            if (any_awake(grid.awake + i))
                weigh_pulls(&grid.mesh, cols, i, step->stiffness);
        for (int sweep = 0; sweep < step->sweeps; sweep++)
            for (int i = 0; i < cells; i += REALS)
                if (any_awake(grid.awake + i))
                    sweep_cells(&grid.mesh, cols, i, sweep);
    }
    for (int i = 0, limit = level->limit; i < cells; i++)
        if (grid.awake[i])
            round_cell(&grid, i, limit);
}

static void count_votes(const struct pyramid_plan *plan) {
    int votes = 0;
    for (int i = 0; i < VOTERS; i++)
        votes += camera_vote(plan, i);
    *plan->camera_moves = votes > VOTES_TO_MOVE;
}

static void run_step(const struct pyramid_plan *restrict plan, const struct pyramid_step *step,
                     int direction) {
    switch (step->kind) {
    case STEP_INHERIT:
        if (step->level == plan->top && direction == FORWARD)
            count_votes(plan);
        apply(inherit_cell, plan, *step, direction);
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

static void run_finish(const struct finish_plan *given) {
    const struct finish_plan copy = *given; /* which the compiler knows that no store changes */
    const struct finish_plan *plan = &copy;
    for (int i = 0, parts = finish_moves_vectors(plan) ? plan->parts : 0; i < parts; i++)
        finish_part(plan, i);
    for (int row = 0; plan->result.confidence && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            rate_block(plan, col, row);
    for (int row = 0; plan->result.activity && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            measure_activity(plan, col, row);
    for (int row = 0; plan->result.appearance && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            measure_appearance(plan, col, row);
}
