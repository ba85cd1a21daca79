#include "base/integer.h"
#include "kernels/cell_launch.h"
#include "motion/cuda/launch.h"

/* Larger batches hide the cost of launching. */
enum { MAX_JOBS_IN_GRAPH = 32 };

/* Queues the kernel, or appends it to `graph` if there is one. */
static int launch(const struct launcher *launcher, struct gpu_graph *graph, cuda_function kernel, int threads,
                  int frames, int jobs, void **arguments) {
    const int together = kernel == launcher->kernels->steps[STEP_RELAX] ? RELAX_THREADS : CELL_THREADS;
    const struct cuda_kernel_call call = {
        .function = kernel,
        .grid = {(unsigned)divide_up(threads, together), (unsigned)frames, (unsigned)jobs},
        .block = {(unsigned)together, 1, 1},
        .arguments = arguments,
    };
    return graph ? gpu_graph_append(graph, &call)
                 : cuda.launch(kernel, call.grid[0], call.grid[1], call.grid[2], call.block[0], 1, 1, 0,
                               launcher->stream, arguments, NULL);
}

static struct level_extent extent_of(const struct pyramid_plan *plans, int count, int index) {
    struct level_extent extent = {0};
    for (int i = 0; i < count; i++) {
        const struct pyramid_level *level = &plans[i].levels[index];
        int bands = divide_up(level->luma.height + 2 * FEATURE_BORDER, FEATURE_ROWS);
        extent.halving_threads = max_int(extent.halving_threads,
                                         level->luma.pitch / 4 * divide_up(level->luma.height, HALVED_ROWS));
        extent.feature_threads =
            max_int(extent.feature_threads, level->feature_pitch / FEATURE_BYTES / 4 * bands);
        extent.cells = max_int(extent.cells, level->cols * level->rows);
        extent.scan_radius = max_int(extent.scan_radius, level->scan_radius);
    }
    return extent;
}

/* Threads to a cell: enough to fill the GPU on a coarse level, and few enough to each try several vectors. */
static int scan_lanes(int radius) {
    return radius <= 2 ? 1 : radius <= 4 ? 4 : radius <= 6 ? 16 : 32;
}

static int launch_step(const struct launcher *launcher, struct gpu_graph *graph, struct pyramid_shape *shape,
                       struct pyramid_step *step) {
    const struct level_extent *extent = &shape->extents[step->level];
    const int count = (int)shape->count;
    if (step->kind != STEP_RELAX || extent->cells <= RELAX_MOST_CELLS) {
        int lanes = step->kind == STEP_SCAN ? scan_lanes(extent->scan_radius) : 1;
        return launch(launcher, graph, launcher->kernels->steps[step->kind],
                      step->kind == STEP_RELAX ? RELAX_THREADS : extent->cells * lanes, step->directions,
                      count, (void *[]){&shape->plans, step, &lanes});
    }
    int result = 0;
    for (int round = 0; round < step->rounds; round++)
        for (int stage = RELAX_WEIGH; !result && stage < step->sweeps; stage++)
            result = launch(launcher, graph, launcher->kernels->relax_stage, extent->cells, step->directions,
                            count, (void *[]){&shape->plans, step, &round, &stage});
    return result;
}

static int launch_shape(const struct launcher *launcher, struct gpu_graph *graph,
                        struct pyramid_shape *shape) {
    const struct kernels *kernels = launcher->kernels;
    const int count = (int)shape->count;
    int result = 0;
    for (int level = 0; !result && level <= shape->top; level++) {
        const struct level_extent *extent = &shape->extents[level];
        void *arguments[] = {&shape->plans, &level};
        if (level)
            result = launch(launcher, graph, kernels->halve, extent->halving_threads, DIRECTIONS, count,
                            arguments);
        if (!result)
            result = launch(launcher, graph, kernels->features, extent->feature_threads, DIRECTIONS, count,
                            arguments);
    }
    if (!result)
        result = launch(launcher, graph, kernels->survey, CELL_THREADS, NOISY_LEVELS + 1, count,
                        (void *[]){&shape->plans});
    struct pyramid_step steps[PYRAMID_MAX_STEPS];
    for (int i = 0, total = plan_steps(steps, shape->top, shape->variant); !result && i < total; i++)
        result = launch_step(launcher, graph, shape, &steps[i]);
    return result;
}

int launch_pyramids(struct launcher *launcher, const struct pyramid_plan *plans, cuda_address copy, int count,
                    int variant) {
    if (!count)
        return 0;
    struct pyramid_shape shape = {.plans = copy, .count = count, .variant = variant};
    for (int i = 0; i < count; i++)
        shape.top = max_int(shape.top, plans[i].top);
    for (int level = 0; level <= shape.top; level++)
        shape.extents[level] = extent_of(plans, count, level);
    struct gpu_graph *graph = count <= MAX_JOBS_IN_GRAPH ? graph_cache_find(&launcher->graphs, &shape) : NULL;
    /* A graph needs memory of its own, and with none left the plain launches still work. */
    if (graph && !graph->executable && (launch_shape(launcher, graph, &shape) || gpu_graph_seal(graph)))
        gpu_graph_free(graph);
    return graph && graph->executable ? cuda.executable_launch(graph->executable, launcher->stream)
                                      : launch_shape(launcher, NULL, &shape);
}

int launch_finish(const struct launcher *launcher, const struct finish_plan *plans, cuda_address copy,
                  int count) {
    int to_move = 0;
    int to_rate = 0;
    for (const struct finish_plan *plan = plans; plan < plans + count; plan++) {
        if (finish_moves_vectors(plan))
            to_move = max_int(to_move, plan->parts);
        if (finish_rates_blocks(plan))
            to_rate = max_int(to_rate, plan->cols * plan->rows);
    }
    int result =
        to_move ? launch(launcher, NULL, launcher->kernels->finish, to_move, 1, count, (void *[]){&copy}) : 0;
    if (!result && to_rate)
        result = launch(launcher, NULL, launcher->kernels->rate, to_rate, 1, count, (void *[]){&copy});
    return result;
}
