/* Applies the rules to every cell or block. Each instruction set includes this after its primitives, which
 * are then inlined. */
#pragma once

#include "motion/plan.h"
#include "motion/rules/cleaning.h"
#include "motion/rules/finish.h"

RULE void scan_cell(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction, int col,
                    int row) {
    struct scan scan;
    scan_open(&scan, plan, step, direction, col, row);
    int key = INT32_MAX;
    for (int y = 0; y < scan.span; y++)
        for (int x = 0; x < scan.span; x++)
            key = least(key, scan_key(&scan, x, y));
    scan_adopt(&scan, &plan->levels[step->level].grids[direction], step->buffer, key);
}

typedef void cell_rule(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction,
                       int col, int row);

RULE void apply(cell_rule *rule, const struct pyramid_plan *restrict plan, struct pyramid_step step,
                int direction) {
    const int cols = plan->levels[step.level].cols;
    const int rows = plan->levels[step.level].rows;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++)
            rule(plan, &step, direction, col, row);
}

static void run_step(const struct pyramid_plan *restrict plan, const struct pyramid_step *step,
                     int direction) {
    switch (step->kind) {
    case STEP_INHERIT:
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
    }
}

static void run_finish(const struct finish_plan *plan) {
    for (int row = 0; finish_moves_vectors(plan) && row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++)
            finish_block(plan, col, row);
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
