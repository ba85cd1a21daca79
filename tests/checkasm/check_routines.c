/* The members of struct routines. The scalar code prepares whatever a routine reads. */
#include "checkasm/checkasm.h"
#include "motion/field_planes.h"
#include "motion/plan.h"
#include "support/unit.h"

#include <string.h>

enum { TYPICAL_WIDTH = 320, TYPICAL_HEIGHT = 192 };

struct job {
    struct pictures pictures;
    struct search_options options;
    size_t blocks;
    struct field_planes result;
    struct pyramid_plan plan;
    void *scratch;
    size_t scratch_bytes;
};

static struct search_options draw_options(struct run *run, enum search_method method) {
    struct search_options options = {.method = (int)method, .confidence = 1, .activity = 1, .appearance = 1};
    options.block = method == METHOD_FULL ? 4 << draw(run, 0, 3, 2) : 1 << draw(run, 0, 6, 4);
    options.occlusion = method == METHOD_PYRAMID && draw(run, 0, 1, 0);
    const int max_range = method == METHOD_FULL ? FULL_MAX_RANGE : PYRAMID_MAX_RANGE;
    options.range = draw(run, 1, max_range >> draw(run, 0, 4, 0), method == METHOD_FULL ? 16 : 64);
    options.subpel = 1 << draw(run, 0, 4, 2);
    options.preset = draw(run, 0, PRESETS - 1, PRESET_BALANCED);
    options.lambda = draw(run, 0, MAX_LAMBDA >> draw(run, 0, 10, 0), 0);
    options.all_corners = draw(run, 0, 1, 0);
    return options;
}

/* Its pictures have at most about `area` pixels. */
static struct job draw_job(struct run *run, struct search_options options, int area) {
    const int width = draw(run, 1, min_int(area, 200), TYPICAL_WIDTH);
    const int height = draw(run, 1, min_int(area / width, 100), TYPICAL_HEIGHT);
    struct job job = {.pictures = draw_pictures(run, width, height), .options = options};
    job.blocks = (size_t)divide_up(width, options.block) * (size_t)divide_up(height, options.block);
    struct error error;
    assert_int_equal(field_planes_alloc(&job.result, job.blocks, &options, &error), 0);
    if (options.method == METHOD_PYRAMID) {
        job.scratch_bytes = plan_pyramid(&job.plan, &job.pictures.luma, &options, 0);
        job.scratch = malloc(job.scratch_bytes);
        assert_non_null(job.scratch);
        memset(job.scratch, FEATURE_FLAT, job.scratch_bytes); /* which gives the features their border */
        plan_pyramid(&job.plan, &job.pictures.luma, &options, (uintptr_t)job.scratch);
    }
    return job;
}

/* All of its memory is compared, so a write in the wrong place shows too. */
static void output_and_free(struct run *run, struct job *job) {
    if (job->scratch)
        output(run, job->scratch, job->scratch_bytes);
    for (int i = 0; i < FIELD_PLANES; i++)
        if (job->result.all[i])
            output(run, job->result.all[i], job->blocks * plane_entry_bytes(i));
    free(job->scratch);
    field_planes_free(&job->result);
    pictures_free(&job->pictures);
}

static void search_fully(const struct routines *routines, const struct job *job) {
    const struct image *images = job->pictures.images;
    routines->full_search(&(struct full_search){&images[FORWARD].plane, &images[BACKWARD].plane,
                                                job->options.block, job->options.range, job->options.lambda,
                                                &job->result});
}

/* The variant is the size of a block. */
static void check_full_search(struct run *run) {
    enum { COMPARISONS = 2 * 1000 * 1000, LEAST_AREA = 34 * 34 };
    struct search_options options = draw_options(run, METHOD_FULL);
    options.block = run->variant;
    const int span = 2 * options.range + 1;
    struct job job = draw_job(run, options, max_int(COMPARISONS / (span * span), LEAST_AREA));
    timer_start(run);
    search_fully(run->set->routines, &job);
    timer_stop(run, 1);
    output_and_free(run, &job);
}

static struct job draw_pyramid_job(struct run *run) {
    return draw_job(run, draw_options(run, METHOD_PYRAMID), 4000);
}

enum { HALVE, FEATURES };

static void check_filter(struct run *run) {
    struct job job = draw_pyramid_job(run);
    const int frame = draw(run, FORWARD, BACKWARD, FORWARD);
    timer_start(run);
    if (run->variant == HALVE)
        run->set->routines->halve(&job.pictures.luma, &job.plan.levels[1], frame);
    else
        run->set->routines->features(&job.plan.levels[0], frame);
    timer_stop(run, 1);
    output_and_free(run, &job);
}

static void build_levels(const struct pyramid_plan *plan) {
    for (int frame = 0; frame < DIRECTIONS; frame++) {
        for (int i = 0; i <= plan->top; i++) {
            if (i)
                scalar_routines.halve(&plan->levels[i - 1].luma, &plan->levels[i], frame);
            scalar_routines.features(&plan->levels[i], frame);
        }
    }
}

static void run_step(const struct routines *routines, const struct job *job,
                     const struct pyramid_step *step) {
    for (int direction = 0; direction < step->directions; direction++)
        routines->step(&job->plan, step, direction);
}

/* Longer and more varied vectors than a search of such small pictures would find. */
static void scramble(struct run *run, const struct pyramid_level *level, int buffer) {
    for (const struct cell_grid *grid = level->grids; grid < level->grids + DIRECTIONS && grid->awake;
         grid++) {
        for (int i = 0; i < level->cols * level->rows; i++) {
            if (!grid->awake[i])
                continue;
            const struct vector vector = grid->vectors[buffer][i] = draw_vector(run, level->limit);
            grid->mesh.dx[0][i] = (float)vector.dx + 0.3F;
            grid->mesh.dy[0][i] = (float)vector.dy - 0.1F;
        }
    }
}

/* The variant is the kind of step. For --bench, the last step of that kind is taken, which is the largest. */
static void check_step(struct run *run) {
    struct job job = draw_pyramid_job(run);
    struct pyramid_step steps[PYRAMID_MAX_STEPS];
    const int count = plan_steps(steps, job.plan.top, pyramid_variant(&job.options));
    int chosen = draw(run, 0, count - 1, count - 1);
    while ((int)steps[chosen].kind != run->variant)
        chosen = (chosen + count - 1) % count;
    build_levels(&job.plan);
    for (int i = 0; i < chosen; i++)
        run_step(&scalar_routines, &job, &steps[i]);
    if (draw(run, 0, 1, 0))
        scramble(run, &job.plan.levels[steps[chosen].level], steps[chosen].buffer);
    timer_start(run);
    run_step(run->set->routines, &job, &steps[chosen]);
    timer_stop(run, 1);
    output_and_free(run, &job);
}

/* The variant is the method that has gone before. */
static void check_finish(struct run *run) {
    struct search_options options = draw_options(run, (enum search_method)run->variant);
    if (options.method == METHOD_FULL)
        options.range = min_int(options.range, 4);
    struct job job = draw_job(run, options, 4000);
    if (options.method == METHOD_FULL)
        search_fully(&scalar_routines, &job);
    else
        scramble(run, &job.plan.levels[0], 0);
    const struct finish_plan plan = plan_finish(&job.pictures.luma, &options, &(struct search_guide){0},
                                                job.scratch ? &job.plan : NULL, &job.result, 0);
    timer_start(run);
    run->set->routines->finish(&plan);
    timer_stop(run, 1);
    output_and_free(run, &job);
}

#define ROUTINE(member) offsetof(struct routines, member)

const struct check routine_checks[] = {
    {"full_search_4x4", check_full_search, 4, 30, ROUTINE(full_search)},
    {"full_search_8x8", check_full_search, 8, 30, ROUTINE(full_search)},
    {"full_search_16x16", check_full_search, 16, 30, ROUTINE(full_search)},
    {"full_search_32x32", check_full_search, 32, 30, ROUTINE(full_search)},
    {"halve", check_filter, HALVE, 200, ROUTINE(halve)},
    {"features", check_filter, FEATURES, 200, ROUTINE(features)},
    {"step_inherit", check_step, STEP_INHERIT, 50, ROUTINE(step)},
    {"step_scan", check_step, STEP_SCAN, 50, ROUTINE(step)},
    {"step_improve", check_step, STEP_IMPROVE, 50, ROUTINE(step)},
    {"step_settle", check_step, STEP_SETTLE, 50, ROUTINE(step)},
    {"step_check", check_step, STEP_CHECK, 50, ROUTINE(step)},
    {"step_fill", check_step, STEP_FILL, 50, ROUTINE(step)},
    {"step_median", check_step, STEP_MEDIAN, 50, ROUTINE(step)},
    {"step_linearise", check_step, STEP_LINEARISE, 50, ROUTINE(step)},
    {"step_relax", check_step, STEP_RELAX, 50, ROUTINE(step)},
    {"finish_full", check_finish, METHOD_FULL, 50, ROUTINE(finish)},
    {"finish_pyramid", check_finish, METHOD_PYRAMID, 50, ROUTINE(finish)},
    {0},
};
