/* The cuda backend: pictures in pitched device memory, a batch of jobs to a launch. */
#include "gpu/uploader.h"
#include "kernels/copy_luma.h"
#include "motion/backend_ops.h"
#include "motion/cuda/filter.h"
#include "motion/filter_plan.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* While one batch is searched, a second is queued behind it and the rest are being handed out. With small
 * blocks that takes longer than the search. */
enum { SEARCHERS = 5 };

struct cuda_backend {
    struct backend base;
    struct gpu_device device;
    struct kernels kernels;
    struct uploader *uploader;
};

struct cuda_picture {
    struct picture base;
    struct gpu_plane plane;
    struct gpu_buffer samples; /* if it has a format; the frame as it was given comes after them */
    cuda_event loaded;
    atomic_bool loading; /* a search, or another load, must follow that event */

    /* Of the thread that loads it. */
    cuda_stream stream;
    struct upload_lane *lane; /* for luma on the host */
};

struct cuda_searcher {
    struct searcher base;
    struct batch_runner runner;
};

static struct cuda_backend *bind_thread(struct backend *backend) {
    struct cuda_backend *self = (struct cuda_backend *)backend;
    if (self->device.context)
        gpu_device_bind(&self->device);
    return self;
}

static int cuda_open(struct backend *backend, struct error *error) {
    struct cuda_backend *self = (struct cuda_backend *)backend;
    int status = kernels_load(&self->kernels, &self->device, backend->info.ordinal, error);
    if (status < 0)
        return status;
    snprintf(backend->info.device, sizeof backend->info.device, "%s", self->device.name);
    backend->info.gpu = &self->device;
    backend->info.searchers = SEARCHERS;
    backend->info.batch = BACKEND_MAX_BATCH;
    backend->info.slowest_rate = 5e10;
    return uploader_create(&self->uploader, error);
}

static void cuda_close(struct backend *backend) {
    struct cuda_backend *self = bind_thread(backend);
    uploader_destroy(self->uploader);
    kernels_unload(&self->kernels, &self->device);
}

static bool cuda_pin(struct backend *backend, void *memory, size_t size) {
    bind_thread(backend);
    return cuda.pin(memory, size, 0) == 0;
}

static void cuda_unpin(struct backend *backend, void *memory) {
    bind_thread(backend);
    cuda.unpin(memory);
}

static int cuda_picture_create(struct picture *picture, struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    bind_thread(picture->backend);
    int result = cuda.event_create(&self->loaded, CUDA_EVENT_DISABLE_TIMING);
    const int status = result ? cuda_check(result, "cannot allocate a frame on the GPU", error)
                              : gpu_plane_alloc(&self->plane, picture->width, picture->height, error);
    if (status < 0 || !picture->format.planes)
        return status;
    return gpu_buffer_reserve(&self->samples, samples_bytes(&picture->format) + frame_bytes(&picture->format),
                              error);
}

static int follow_load(cuda_stream stream, const struct picture *picture) {
    const struct cuda_picture *self = (const struct cuda_picture *)picture;
    return self->loading ? cuda.stream_follow(stream, self->loaded, 0) : 0;
}

static int queue_upload(struct cuda_picture *self, const struct plane *luma, bool pinned,
                        struct error *error) {
    self->lane = uploader_borrow(bind_thread(self->base.backend)->uploader);
    self->stream = self->lane->stream;
    const int status = cuda_check(follow_load(self->stream, &self->base), "cannot upload a frame", error);
    return status < 0 ? status : upload_queue(self->lane, luma, pinned, &self->plane, error);
}

static int queue_copy(struct cuda_picture *self, const struct luma *luma, struct error *error) {
    const struct cuda_backend *backend = bind_thread(self->base.backend);
    const struct gpu_plane *to = &self->plane;
    struct luma_copy copy = {luma->plane.data, pointer_to(to->data), (int)luma->plane.stride, luma->gpu_step,
                             (int)to->pitch,   self->base.width,     self->base.height};
    self->stream = luma->gpu_stream;
    int result = follow_load(self->stream, &self->base);
    if (!result)
        result = cuda.launch(backend->kernels.copy_luma,
                             (unsigned)divide_up(copy.width, COPY_THREADS_ACROSS * COPY_PIXELS_A_THREAD),
                             (unsigned)divide_up(copy.height, COPY_THREADS_DOWN), 1, COPY_THREADS_ACROSS,
                             COPY_THREADS_DOWN, 1, 0, self->stream, (void *[]){&copy}, NULL);
    return cuda_check(result, "cannot copy a decoded frame", error);
}

/* `queued` is the load's status so far. After a failure too, a part of it may be under way. */
static int await_load(struct cuda_picture *self, int (*wait)(cuda_stream), int queued, struct error *error) {
    const struct cuda_backend *backend = bind_thread(self->base.backend);
    int result = wait(self->stream);
    self->loading = false;
    if (self->lane)
        uploader_return(backend->uploader, self->lane);
    self->lane = NULL;
    return queued < 0 ? queued : cuda_check(result, "cannot load a frame into the GPU", error);
}

static int cuda_picture_load(struct picture *picture, const struct plane *luma, struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    return await_load(self, gpu_stream_poll, queue_upload(self, luma, false, error), error);
}

static int cuda_picture_load_pinned(struct picture *picture, const struct plane *luma, struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    return await_load(self, gpu_stream_spin, queue_upload(self, luma, true, error), error);
}

static int cuda_picture_load_frame(struct picture *picture, const uint8_t *frame, ptrdiff_t stride,
                                   struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    const struct cuda_backend *backend = bind_thread(picture->backend);
    const struct frame_format *format = &picture->format;
    const size_t row = frame_row_bytes(format, 0);
    const cuda_address copy = self->samples.data + samples_bytes(format);
    const struct cuda_copy_2d rows = {
        .from = {.memory_type = CUDA_MEMORY_HOST, .host = frame, .pitch = (size_t)stride},
        .to = {.memory_type = CUDA_MEMORY_DEVICE, .device = copy, .pitch = row},
        .width = row,
        .height = (size_t)format->height,
    };
    struct unpack_plan plan = plan_unpack(format, copy, (ptrdiff_t)row, self->samples.data);
    plan.luma = pointer_to(self->plane.data);
    plan.luma_pitch = (int)self->plane.pitch;
    plan.luma_width = divide_up(format->width, 4) * 4;
    self->lane = uploader_borrow(backend->uploader);
    self->stream = self->lane->stream;
    int result = (size_t)stride == row ? cuda.upload(copy, frame, frame_bytes(format), self->stream)
                                       : cuda.copy_2d(&rows, self->stream);
    if (!result)
        result = launch_unpack(&backend->kernels, self->stream, &plan);
    return await_load(self, gpu_stream_spin, cuda_check(result, "cannot upload a frame", error), error);
}

static int cuda_picture_begin_load(struct picture *picture, const struct luma *luma, struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    int status =
        luma->gpu_stream ? queue_copy(self, luma, error) : queue_upload(self, &luma->plane, false, error);
    if (status == 0)
        status = cuda_check(cuda.event_record(self->loaded, self->stream), "cannot load a frame into the GPU",
                            error);
    self->loading = true;
    if (status < 0)
        return await_load(self, gpu_stream_poll, status, error);
    /* Luma on the host has been copied, and thousands of streams cannot each keep a lane while they wait. */
    if (self->lane)
        uploader_return(((struct cuda_backend *)picture->backend)->uploader, self->lane);
    self->lane = NULL;
    self->stream = luma->is_kept ? NULL : luma->gpu_stream;
    return 0;
}

static int cuda_picture_end_load(struct picture *picture, struct error *error) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    return self->stream ? await_load(self, gpu_stream_poll, 0, error) : 0;
}

static int cuda_picture_read(const struct picture *picture, uint8_t *luma, struct error *error) {
    const struct gpu_plane *plane = &((const struct cuda_picture *)picture)->plane;
    struct uploader *uploader = bind_thread(picture->backend)->uploader;
    struct upload_lane *lane = uploader_borrow(uploader);
    const struct cuda_copy_2d copy = {
        .from = {.memory_type = CUDA_MEMORY_DEVICE, .device = plane->data, .pitch = plane->pitch},
        .to = {.memory_type = CUDA_MEMORY_HOST, .host = luma, .pitch = (size_t)picture->width},
        .width = (size_t)picture->width,
        .height = (size_t)picture->height,
    };
    int result = follow_load(lane->stream, picture);
    if (!result)
        result = cuda.copy_2d(&copy, lane->stream);
    const int waited = gpu_stream_poll(lane->stream);
    uploader_return(uploader, lane);
    return cuda_check(result ? result : waited, "cannot read a frame from the GPU", error);
}

static void cuda_picture_destroy(struct picture *picture) {
    struct cuda_picture *self = (struct cuda_picture *)picture;
    bind_thread(picture->backend);
    gpu_plane_free(&self->plane); /* which waits for any load */
    gpu_buffer_free(&self->samples);
    if (self->loaded)
        cuda.event_destroy(self->loaded);
}

static int cuda_searcher_create(struct searcher *searcher, struct error *error) {
    struct batch_runner *runner = &((struct cuda_searcher *)searcher)->runner;
    const struct cuda_backend *backend = bind_thread(searcher->backend);
    runner->launcher.kernels = &backend->kernels;
    size_t used = 0, size = 0;
    gpu_device_memory(&backend->device, &used, &size);
    int status = gpu_stream_create(&runner->launcher.stream, error);
    return status < 0 ? status : batch_runner_prepare(runner, size - used, error);
}

static struct luma_pair luma_of(const struct search_job *job) {
    const struct gpu_plane *current = &((const struct cuda_picture *)job->current)->plane;
    const struct gpu_plane *reference = &((const struct cuda_picture *)job->reference)->plane;
    return (struct luma_pair){{pointer_to(current->data), pointer_to(reference->data)},
                              (int)current->pitch,
                              job->current->width,
                              job->current->height};
}

static int run_filter(struct batch_runner *runner, const struct search_job *job, struct error *error) {
    struct filter_inputs inputs;
    for (int i = 0; i <= job->filter->reference_count; i++) {
        const struct cuda_picture *picture =
            (const struct cuda_picture *)(i ? job->filter->references[i - 1] : job->current);
        inputs.luma[i] = pointer_to(picture->plane.data);
        inputs.luma_pitch = (int)picture->plane.pitch;
        inputs.samples[i] = picture->samples.data;
    }
    return filter_run(runner, &job->current->format, &inputs, job->filter, error);
}

static int cuda_run(struct searcher *searcher, struct search_job *const *jobs, int count,
                    struct error *error) {
    struct batch_runner *runner = &((struct cuda_searcher *)searcher)->runner;
    bind_thread(searcher->backend);
    struct device_job device_jobs[BACKEND_MAX_BATCH];
    int searches = 0;
    for (int i = 0; i < count; i++) {
        const int status = jobs[i]->filter ? run_filter(runner, jobs[i], error) : 0;
        if (status < 0)
            return status;
        if (jobs[i]->filter)
            continue;
        int result = follow_load(runner->launcher.stream, jobs[i]->current);
        if (!result)
            result = follow_load(runner->launcher.stream, jobs[i]->reference);
        if (result)
            return cuda_check(result, "the search failed on the GPU", error);
        device_jobs[searches] =
            (struct device_job){luma_of(jobs[i]), jobs[i]->options, .guide = jobs[i]->guide};
        memcpy(device_jobs[searches++].results, jobs[i]->results, sizeof jobs[i]->results);
    }
    return batch_run(runner, device_jobs, searches, searcher->eager, error);
}

static void cuda_searcher_destroy(struct searcher *searcher) {
    struct batch_runner *runner = &((struct cuda_searcher *)searcher)->runner;
    bind_thread(searcher->backend);
    batch_runner_free(runner);
    if (runner->launcher.stream)
        cuda.stream_destroy(runner->launcher.stream);
}

const struct backend_ops cuda_backend_ops = {
    .backend_size = sizeof(struct cuda_backend),
    .picture_size = sizeof(struct cuda_picture),
    .searcher_size = sizeof(struct cuda_searcher),
    .open = cuda_open,
    .close = cuda_close,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .picture_load_pinned = cuda_picture_load_pinned,
    .picture_create = cuda_picture_create,
    .picture_load = cuda_picture_load,
    .picture_begin_load = cuda_picture_begin_load,
    .picture_end_load = cuda_picture_end_load,
    .picture_load_frame = cuda_picture_load_frame,
    .picture_read = cuda_picture_read,
    .picture_destroy = cuda_picture_destroy,
    .searcher_create = cuda_searcher_create,
    .searcher_run = cuda_run,
    .searcher_destroy = cuda_searcher_destroy,
};
