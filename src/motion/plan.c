#include "motion/plan.h"

#include "base/integer.h"

enum {
    ALIGNMENT = 64,
    /* Where time allows, cells are half a window wide, so that their windows overlap. */
    DENSE_CELL = WINDOW / 2,
    /* Levels from here up are small enough to scan. There is always one. */
    FIRST_SCANNED_LEVEL = 2,
    MAX_SCAN_RADIUS = 8,
    /* On level 0 a good vector may have further to spread than the few passes would carry it. */
    JUMP_FINE = 6,
    JUMP_COARSE = 2,
};

_Static_assert(PYRAMID_MAX_RANGE >> (PYRAMID_MAX_LEVELS - 1) <= MAX_SCAN_RADIUS,
               "the top must cover the range");

static const struct preset {
    int passes[FIRST_SCANNED_LEVEL + 1],
        near[FIRST_SCANNED_LEVEL + 1]; /* by level; the last serves all above */
    int first_dense_level;
    int first_backward_level; /* no higher than the lowest top */
} presets[] = {
    [PRESET_FAST] = {{1, 1, 2}, .near = {2, 2, 2}, .first_dense_level = 2, .first_backward_level = 2},
    [PRESET_BALANCED] = {{2, 2, 2}, .near = {1, 1, 2}, .first_dense_level = 2, .first_backward_level = 2},
    [PRESET_ACCURATE] = {{3, 3, 5}, .first_dense_level = 1, .first_backward_level = 0},
};

static void *take(uintptr_t *next, size_t size) {
    uintptr_t address = *next;
    *next += align_up(size, ALIGNMENT);
    return pointer_to(address);
}

static void lay_out_level(struct pyramid_level *level, bool halved, uintptr_t *next) {
    struct luma_pair *luma = &level->luma;
    size_t cells = (size_t)level->cols * (size_t)level->rows;
    level->feature_pitch = (int)align_up((size_t)(luma->width + 2 * FEATURE_BORDER) * FEATURE_BYTES, 16);
    for (int i = 0; i < DIRECTIONS; i++) {
        if (halved)
            luma->pixels[i] = level->halved[i] = take(next, (size_t)luma->pitch * (size_t)luma->height);
        level->features[i] =
            pointer_to(*next + (uintptr_t)(level->feature_pitch + FEATURE_BYTES) * FEATURE_BORDER);
        take(next, (size_t)level->feature_pitch * (size_t)(luma->height + 2 * FEATURE_BORDER));
        struct cell_grid *grid = &level->grids[i];
        grid->vectors[0] = take(next, cells * sizeof(struct vector));
        grid->vectors[1] = take(next, cells * sizeof(struct vector));
        grid->cost = take(next, cells * sizeof *grid->cost);
        grid->gain = take(next, cells * sizeof *grid->gain);
        grid->shade = take(next, cells);
        grid->flags = take(next, cells);
        grid->trusted = take(next, cells);
    }
}

static int scan_radius(int level, int top, int range) {
    if (level == top)
        return (range >> top) + 1;
    return level < FIRST_SCANNED_LEVEL ? 0 : min_int(MAX_SCAN_RADIUS, 2 << (level - FIRST_SCANNED_LEVEL));
}

size_t plan_pyramid(struct pyramid_plan *plan, const struct luma_pair *luma,
                    const struct search_options *options, uintptr_t scratch) {
    int range = search_range(options, luma->width, luma->height);
    *plan = (struct pyramid_plan){.top = FIRST_SCANNED_LEVEL};
    while (range >> plan->top > MAX_SCAN_RADIUS)
        plan->top++;
    uintptr_t next = scratch;
    for (int i = 0; i <= plan->top; i++) {
        struct pyramid_level *level = &plan->levels[i];
        int width = divide_up(luma->width, 1 << i);
        int height = divide_up(luma->height, 1 << i);
        level->luma = i ? (struct luma_pair){{NULL}, divide_up(width, 4) * 4, width, height} : *luma;
        level->cell =
            i < presets[options->preset].first_dense_level ? min_int(options->block, WINDOW) : DENSE_CELL;
        level->cols = divide_up(width, level->cell);
        level->rows = divide_up(height, level->cell);
        level->limit = divide_up(range * QUARTERS, 1 << i);
        level->scan_radius = scan_radius(i, plan->top, range);
        lay_out_level(level, i > 0, &next);
    }
    return next - scratch;
}

static struct pyramid_step *list_level(struct pyramid_step *out, int level, const struct preset *preset) {
    int passes = preset->passes[min_int(level, FIRST_SCANNED_LEVEL)];
    int near = preset->near[min_int(level, FIRST_SCANNED_LEVEL)];
    bool both_ways = level >= preset->first_backward_level;
    /* Each pass swaps the buffers, as the median does, and the result must end in the first. */
    struct pyramid_step step = {
        .level = level, .directions = 1 + both_ways, .buffer = (passes + !level) % 2, .near = near};
    step.kind = STEP_INHERIT;
    *out++ = step;
    step.kind = STEP_SCAN;
    if (level >= FIRST_SCANNED_LEVEL)
        *out++ = step;
    step.kind = STEP_IMPROVE;
    for (int pass = 0; pass < passes; pass++, step.buffer ^= 1) {
        step.last = pass == passes - 1;
        step.stride = level && !pass ? 2 : 1;
        step.jump = pass % 2 ? 1 : level ? JUMP_COARSE : JUMP_FINE;
        *out++ = step;
    }
    step.kind = STEP_SETTLE;
    *out++ = step;
    if (!level)
        step.directions = 1; /* nothing inherits from the backward grid */
    if (level + 1 >= preset->first_backward_level) {
        step.coarse = !both_ways;
        step.kind = STEP_CHECK;
        *out++ = step;
        step.kind = STEP_FILL;
        *out++ = step;
    }
    step.kind = STEP_MEDIAN;
    if (!level)
        *out++ = step;
    return out;
}

int plan_steps(struct pyramid_step *steps, int top, enum search_preset preset) {
    struct pyramid_step *end = steps;
    for (int level = top; level >= 0; level--)
        end = list_level(end, level, &presets[preset]);
    return (int)(end - steps);
}

struct finish_plan plan_finish(const struct luma_pair *luma, const struct search_options *options,
                               const struct pyramid_plan *pyramid, const struct field_planes *result) {
    struct finish_plan plan = {
        .luma = *luma,
        .result = *result,
        .block = options->block,
        .cols = divide_up(luma->width, options->block),
        .rows = divide_up(luma->height, options->block),
        .limit = search_range(options, luma->width, luma->height) * QUARTERS,
        .quantum = QUARTERS / search_subpel(options),
        .lambda = options->lambda,
        .all_corners = options->all_corners,
    };
    plan.landmark_spacing = landmark_spacing(plan.cols, plan.rows);
    if (pyramid) {
        const struct pyramid_level *finest = &pyramid->levels[0];
        plan.cells = finest->grids[FORWARD].vectors[0];
        plan.cell = finest->cell;
        plan.cell_cols = finest->cols;
        plan.cell_rows = finest->rows;
    }
    return plan;
}
