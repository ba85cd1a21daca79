#include "motion/plan.h"

#include "base/integer.h"

enum {
    /* Where time allows, cells are half a window wide, so that their windows overlap. */
    DENSE_CELL = WINDOW / 2,
    /* Levels from here up are small enough to scan. There is always one. */
    FIRST_SCANNED_LEVEL = 2,
    /* On level 0 a good vector may have further to spread than the few passes would carry it. */
    JUMP_FINE = 6,
    JUMP_COARSE = 2,
};

_Static_assert(NOISY_LEVELS <= FIRST_SCANNED_LEVEL + 1, "every pyramid has the noisy levels");
_Static_assert(PYRAMID_MAX_RANGE >> (PYRAMID_MAX_LEVELS - 1) <= MAX_SCAN_RADIUS,
               "the top must cover the range");

/* Most are as in struct pyramid_step. A warp is a Lucas-Kanade step and the relaxation after it. */
struct level_effort {
    int passes, near, good_match, scan_radius;
    int medians, warps, rounds, sweeps;
    float stiffness;
};

enum { EFFORTS = 4 };

static const struct preset {
    int first_dense_level;
    int first_backward_level;             /* no higher than the lowest top */
    struct level_effort efforts[EFFORTS]; /* by level; the last serves all above */
} presets[] = {
    /* clang-format off */
    [PRESET_FAST] = {3, 2, {{1, 3, 24, 0, 1, 1, 2, 2, 0.2F}, {1, 3, 24, 0, 0, 1, 1, 4, 0.07F},
                            {1, 3, 24, 2, 0, 1, 1, 4, 0.07F}, {2, 2, 24, 5, 0, 1, 1, 4, 0.07F}}},
    [PRESET_BALANCED] = {2, 2, {{1, 1, 16, 0, 1, 1, 2, 4, 0.2F}, {2, 2, 16, 0, 0, 1, 1, 4, 0.07F},
                                {2, 3, 20, 2, 0, 1, 2, 4, 0.07F}, {2, 2, 20, 6, 0, 1, 2, 4, 0.07F}}},
    [PRESET_ACCURATE] = {1, 0, {{3, 1, 8, 0, 1, 1, 3, 6, 0.2F}, {3, 1, 8, 0, 1, 1, 2, 6, 0.1F},
                                {4, 1, 8, 3, 0, 1, 2, 6, 0.07F}, {4, 1, 8, 6, 0, 1, 2, 6, 0.07F}}},
    [PRESET_BEST] = {0, 0, {{4, 1, 0, 0, 3, 2, 3, 8, 0.4F}, {4, 1, 0, 2, 1, 1, 2, 6, 0.1F},
                            {5, 1, 0, 6, 0, 1, 2, 6, 0.07F}, {5, 1, 0, 6, 0, 1, 4, 8, 0.2F}}},
    /* clang-format on */
};

static struct level_effort effort_at(const struct preset *preset, int level) {
    return preset->efforts[min_int(level, EFFORTS - 1)];
}

static void *take(uintptr_t *next, size_t size) {
    uintptr_t address = *next;
    *next += align_up(size, SCRATCH_ALIGNMENT);
    return pointer_to(address);
}

static void lay_out_grid(struct cell_grid *grid, int cols, int rows, uintptr_t *next) {
    const size_t cells = (size_t)cols * (size_t)rows;
    const size_t margin = align_up((size_t)cols + MESH_SPARE_CELLS, MESH_SPARE_CELLS);
    struct mesh *mesh = &grid->mesh;
    float **const planes[MESH_PLANES] = {
        &mesh->dx[0], &mesh->dx[1], &mesh->dy[0],      &mesh->dy[1],     &mesh->xx,    &mesh->xy,  &mesh->yy,
        &mesh->x,     &mesh->y,     &mesh->like_right, &mesh->like_down, &mesh->right, &mesh->down};
    for (int i = 0; i < MESH_PLANES; i++) {
        *planes[i] = pointer_to(*next + margin * sizeof(float));
        take(next, (cells + 2 * margin) * sizeof(float));
    }
    grid->vectors[0] = take(next, cells * sizeof(struct vector));
    grid->vectors[1] = take(next, cells * sizeof(struct vector));
    grid->cost = take(next, cells * sizeof *grid->cost);
    grid->gain = take(next, cells * sizeof *grid->gain);
    grid->blind_cost = take(next, cells * sizeof *grid->blind_cost);
    grid->shade = take(next, cells);
    grid->flags = take(next, cells);
    grid->awake = take(next, cells + MESH_SPARE_CELLS);
    grid->trusted = take(next, cells);
}

static void lay_out_level(struct pyramid_level *level, bool halved, uintptr_t *next) {
    struct luma_pair *luma = &level->luma;
    level->feature_pitch = (int)align_up((size_t)(luma->width + 2 * FEATURE_BORDER) * FEATURE_BYTES, 16);
    for (int i = 0; i < DIRECTIONS; i++) {
        if (halved)
            luma->pixels[i] = level->halved[i] = take(next, (size_t)luma->pitch * (size_t)luma->height);
        level->features[i] =
            pointer_to(*next + (uintptr_t)(level->feature_pitch + FEATURE_BYTES) * FEATURE_BORDER);
        take(next, (size_t)level->feature_pitch * (size_t)(luma->height + 2 * FEATURE_BORDER));
    }
}

/* Higher levels have fewer cells, and so can afford to look further. */
static int scan_radius(const struct preset *preset, int level, int top, int range) {
    if (level == top)
        return (range >> top) + 1;
    return min_int(MAX_SCAN_RADIUS, effort_at(preset, level).scan_radius << max_int(0, level + 1 - EFFORTS));
}

size_t plan_pyramid(struct pyramid_plan *plan, const struct luma_pair *luma,
                    const struct search_options *options, uintptr_t scratch) {
    int range = search_range(options, luma->width, luma->height);
    *plan = (struct pyramid_plan){.top = FIRST_SCANNED_LEVEL};
    while (range >> plan->top > MAX_SCAN_RADIUS)
        plan->top++;
    const struct preset *preset = &presets[options->preset];
    uintptr_t next = scratch;
    plan->survey = take(&next, sizeof *plan->survey);
    for (int i = 0; i <= plan->top; i++) {
        struct pyramid_level *level = &plan->levels[i];
        int width = divide_up(luma->width, 1 << i);
        int height = divide_up(luma->height, 1 << i);
        level->luma = i ? (struct luma_pair){{NULL}, divide_up(width, 4) * 4, width, height} : *luma;
        level->cell = i < preset->first_dense_level && options->block >= WINDOW ? WINDOW : DENSE_CELL;
        level->cols = divide_up(width, level->cell);
        level->rows = divide_up(height, level->cell);
        level->limit = divide_up(range * QUARTERS, 1 << i);
        level->scan_radius = scan_radius(preset, i, plan->top, range);
        lay_out_level(level, i > 0, &next);
    }
    for (int i = 0; i <= plan->top; i++)
        for (int way = 0; way <= (options->occlusion || i >= preset->first_backward_level); way++)
            lay_out_grid(&plan->levels[i].grids[way], plan->levels[i].cols, plan->levels[i].rows, &next);
    return next - scratch;
}

static struct pyramid_step *list_level(struct pyramid_step *out, int level, const struct preset *preset,
                                       bool occlusion) {
    const struct level_effort effort = effort_at(preset, level);
    const bool both_ways = level >= preset->first_backward_level;
    /* Each pass swaps the buffers, as each median does, and the result must end in the first. */
    struct pyramid_step step = {.kind = STEP_INHERIT,
                                .level = level,
                                .directions = 1 + (both_ways || occlusion),
                                .buffer = (effort.passes + effort.medians) % 2,
                                .good_match = effort.good_match,
                                .near = effort.near,
                                .rounds = effort.rounds,
                                .sweeps = effort.sweeps,
                                .stiffness = effort.stiffness};
    *out++ = step;
    step.kind = STEP_SCAN;
    if (effort.scan_radius)
        *out++ = step;
    step.kind = STEP_IMPROVE;
    for (int pass = 0; pass < effort.passes; pass++, step.buffer ^= 1) {
        step.last = pass == effort.passes - 1;
        step.jump = pass % 2 ? 1 : level ? JUMP_COARSE : JUMP_FINE;
        *out++ = step;
    }
    step.kind = STEP_SETTLE;
    *out++ = step;
    if (!level && !occlusion)
        step.directions = 1; /* nothing inherits from the backward grid */
    if (level + 1 >= preset->first_backward_level) {
        step.coarse = !both_ways;
        step.kind = STEP_CHECK;
        *out++ = step;
        step.kind = STEP_FILL;
        *out++ = step;
    }
    step.kind = STEP_MEDIAN;
    for (int i = 0; i < effort.medians; i++, step.buffer ^= 1)
        *out++ = step;
    if (level == preset->first_backward_level && !occlusion)
        step.directions = 1; /* the check of the level below needs no fractions */
    for (int warp = 0; warp < effort.warps; warp++) {
        step.kind = STEP_LINEARISE;
        *out++ = step;
        step.kind = STEP_RELAX;
        *out++ = step;
    }
    return out;
}

int plan_steps(struct pyramid_step *steps, int top, int variant) {
    struct pyramid_step *end = steps;
    for (int level = top; level >= 0; level--)
        end = list_level(end, level, &presets[variant % PRESETS], variant >= PRESETS);
    return (int)(end - steps);
}

struct guided_plan plan_guided(const struct luma_pair *luma, const struct search_options *options,
                               const struct search_guide *guide, const struct field_planes *results) {
    struct guided_plan plan = {*luma,
                               *guide,
                               options->block,
                               divide_up(luma->width, options->block),
                               divide_up(luma->height, options->block),
                               search_range(options, luma->width, luma->height),
                               .lambda = options->lambda};
    for (int i = 0, count = search_field_count(options); i < count; i++) {
        plan.vectors[PARTITION_SHAPES - count + i] = results[i].vectors;
        plan.sad[PARTITION_SHAPES - count + i] = results[i].sad;
    }
    return plan;
}

struct finish_plan plan_finish(const struct luma_pair *luma, const struct search_options *options,
                               const struct search_guide *guide, const struct pyramid_plan *pyramid,
                               const struct field_planes *results, int field) {
    const struct search_options own = search_field_options(options, field);
    struct field grid;
    search_result_describe(results, options, field, luma->width, luma->height, &grid);
    struct finish_plan plan = {
        .luma = *luma,
        .result = grid.planes,
        .block = grid.block,
        .block_height = grid.block_height ? grid.block_height : grid.block,
        .cols = grid.cols,
        .rows = grid.rows,
        .predictors = guide->predictors,
        .predicted_block = options->block,
        .limit = search_range(options, luma->width, luma->height) * QUARTERS,
        .subpel = search_subpel(&own),
        .lambda = own.lambda,
        .all_corners = options->all_corners,
    };
    plan.landmark_spacing = landmark_spacing(plan.cols, plan.rows);
    if (pyramid) {
        const struct pyramid_level *finest = &pyramid->levels[0];
        const struct cell_grid *cells = &finest->grids[FORWARD];
        plan.cell_dx = cells->mesh.dx[0];
        plan.cell_dy = cells->mesh.dy[0];
        plan.shade = cells->shade;
        plan.back = finest->grids[BACKWARD].vectors[0];
        plan.cell = finest->cell;
        plan.cell_cols = finest->cols;
        plan.cell_rows = finest->rows;
    }
    plan.parts = plan.block < plan.cell ? (plan.cell_cols + 1) * (plan.cell_rows + 1) : plan.cols * plan.rows;
    return plan;
}
