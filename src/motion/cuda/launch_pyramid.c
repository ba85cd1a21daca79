#include "base/integer.h"
#include "kernels/cell_launch.h"
#include "motion/cuda/launch.h"

static int launch(const struct launcher *launcher, cuda_function kernel, int threads, int frames, int jobs,
                  void **arguments) {
    return cuda.launch(kernel, (unsigned)divide_up(threads, CELL_THREADS), (unsigned)frames, (unsigned)jobs,
                       CELL_THREADS, 1, 1, 0, launcher->stream, arguments, NULL);
}

/* The most that any job has on a level. */
struct extent {
    int halved_words, feature_threads, cells, scan_radius;
};

static struct extent extent_of(const struct pyramid_plan *plans, int count, int index) {
    struct extent extent = {0};
    for (int i = 0; i < count; i++) {
        const struct pyramid_level *level = &plans[i].levels[index];
        int bands = divide_up(level->luma.height + 2 * FEATURE_BORDER, FEATURE_ROWS);
        extent.halved_words = max_int(extent.halved_words, level->luma.pitch / 4 * level->luma.height);
        extent.feature_threads =
            max_int(extent.feature_threads, level->feature_pitch / FEATURE_BYTES * bands);
        extent.cells = max_int(extent.cells, level->cols * level->rows);
        extent.scan_radius = max_int(extent.scan_radius, level->scan_radius);
    }
    return extent;
}

/* Threads to a cell: enough to fill the GPU on a coarse level, and few enough to each try several vectors. */
static int scan_lanes(int radius) {
    return radius <= 2 ? 1 : radius <= 4 ? 4 : 32;
}

int launch_pyramids(const struct launcher *launcher, const struct pyramid_plan *plans, cuda_address copy,
                    int count, enum search_preset preset) {
    const struct kernels *kernels = launcher->kernels;
    int top = -1;
    for (int i = 0; i < count; i++)
        top = max_int(top, plans[i].top);
    struct extent extents[PYRAMID_MAX_LEVELS];
    int result = 0;
    for (int level = 0; !result && level <= top; level++) {
        extents[level] = extent_of(plans, count, level);
        void *arguments[] = {&copy, &level};
        if (level)
            result =
                launch(launcher, kernels->halve, extents[level].halved_words, DIRECTIONS, count, arguments);
        if (!result)
            result = launch(launcher, kernels->features, extents[level].feature_threads, DIRECTIONS, count,
                            arguments);
    }
    struct pyramid_step steps[PYRAMID_MAX_STEPS];
    for (int i = 0, total = plan_steps(steps, top, preset); !result && i < total; i++) {
        const struct extent *extent = &extents[steps[i].level];
        int lanes = steps[i].kind == STEP_SCAN ? scan_lanes(extent->scan_radius) : 1;
        result = launch(launcher, kernels->steps[steps[i].kind], extent->cells * lanes, steps[i].directions,
                        count, (void *[]){&copy, &steps[i], &lanes});
    }
    return result;
}

int launch_finish(const struct launcher *launcher, const struct finish_plan *plans, cuda_address copy,
                  int count) {
    int to_move = 0;
    int to_rate = 0;
    for (const struct finish_plan *plan = plans; plan < plans + count; plan++) {
        if (finish_moves_vectors(plan))
            to_move = max_int(to_move, plan->cols * plan->rows);
        if (plan->result.confidence)
            to_rate = max_int(to_rate, plan->cols * plan->rows);
    }
    int result =
        to_move ? launch(launcher, launcher->kernels->finish, to_move, 1, count, (void *[]){&copy}) : 0;
    if (!result && to_rate)
        result = launch(launcher, launcher->kernels->rate, to_rate, 1, count, (void *[]){&copy});
    return result;
}
