#include "motion/cuda/filter.h"

#include "kernels/cell_launch.h"
#include "motion/filter_plan.h"

#include <string.h>

/* The grid is sized for luma, which is the largest plane. */
static int launch(cuda_function kernel, cuda_stream stream, int threads, int references, int planes,
                  void **arguments) {
    return cuda.launch(kernel, (unsigned)divide_up(threads, CELL_THREADS), (unsigned)references,
                       (unsigned)planes, CELL_THREADS, 1, 1, 0, stream, arguments, NULL);
}

int launch_unpack(const struct kernels *kernels, cuda_stream stream, struct unpack_plan *plan) {
    return launch(kernels->unpack, stream, plan->shapes->pitch * plan->shapes->rows, 1, plan->planes,
                  (void *[]){plan});
}

static int launch_filter(const struct launcher *launcher, struct filter_plan *plan) {
    const struct kernels *kernels = launcher->kernels;
    const struct plane_shape *shape = &plan->planes[0].shape;
    cuda_stream stream = launcher->stream;
    const int planes = plan->plane_count;
    int phase = 0, result = 0;
    void *arguments[] = {plan, &phase};
    if (plan->reference_count)
        result = launch(kernels->predict, stream, tile_columns(shape) * TILE * tile_rows(shape),
                        plan->reference_count, planes, arguments);
    if (!result)
        result = cuda.launch(kernels->measure, 1, 1, (unsigned)planes, NOISE_SAMPLES, 1, 1, 0, stream,
                             arguments, NULL);
    if (!result && plan->reference_count)
        result = launch(kernels->expose, stream, tile_columns(shape) * TILE * tile_rows(shape),
                        plan->reference_count, 1, arguments);
    if (!result)
        result = launch(kernels->blend, stream, blended_columns(shape) * blended_strips(shape), 1, planes,
                        arguments);
    for (; !result && phase < SHRINK_PHASES; phase++)
        result = launch(kernels->shrink, stream, shrunk_columns(shape) * shrunk_rows(shape) / 16, 1, planes,
                        arguments);
    return result ? result
                  : launch(kernels->pack, stream, shape->width * shape->height, 1, planes, arguments);
}

int filter_run(struct batch_runner *runner, const struct frame_format *format,
               const struct filter_inputs *inputs, struct filter_job *job, struct error *error) {
    const int count = job->reference_count;
    struct luma_pair luma = {{inputs->luma[0]}, inputs->luma_pitch, format->width, format->height};
    struct pyramid_plan *pyramids = (struct pyramid_plan *)runner->host_plans.data;
    struct filter_plan plan;
    const size_t search_bytes = plan_pyramid(pyramids, &luma, &FILTER_SEARCH, 0);
    const size_t filter_bytes = plan_filter(&plan, format, inputs->samples, count, 0, 0);
    int status = gpu_buffer_reserve(&runner->scratch, filter_bytes + (size_t)count * search_bytes, error);
    if (status == 0)
        status = gpu_buffer_reserve(&runner->results, frame_bytes(format), error);
    if (status < 0)
        return status;
    plan_filter(&plan, format, inputs->samples, count, runner->results.data, runner->scratch.data);
    plan.strength = job->strength;
    plan.tolerance = job->tolerance;
    for (int i = 0; i < count; i++) {
        luma.pixels[BACKWARD] = inputs->luma[1 + i];
        plan_pyramid(&pyramids[i], &luma, &FILTER_SEARCH,
                     runner->scratch.data + filter_bytes + (size_t)i * search_bytes);
        plan.vectors[i] = job->ignores_motion ? NULL : pyramids[i].levels[0].grids[FORWARD].vectors[0];
    }
    cuda_stream stream = runner->launcher.stream;
    int result =
        count ? cuda.upload(runner->plans.data, pyramids, (size_t)count * sizeof *pyramids, stream) : 0;
    if (!result)
        result = launch_pyramids(&runner->launcher, pyramids, runner->plans.data, count,
                                 pyramid_variant(&FILTER_SEARCH));
    if (!result)
        result = launch_filter(&runner->launcher, &plan);
    if (!result)
        result =
            cuda.download(runner->host_results->data, (uintptr_t)plan.findings, sizeof job->findings, stream);
    if (!result)
        result = cuda.download(job->output, runner->results.data, frame_bytes(format), stream);
    const int waited =
        gpu_stream_spin(stream); /* after a failure too: what was queued still reads the pictures */
    memcpy(&job->findings, runner->host_results->data, sizeof job->findings);
    return cuda_check(result ? result : waited, "the filter failed on the GPU", error);
}
