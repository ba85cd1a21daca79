/* The cuda backend: pictures in pitched device memory, a batch of jobs to a launch. */
#include "gpu/uploader.h"
#include "motion/backend_ops.h"
#include "motion/cuda/launch.h"

#include <stdio.h>
#include <string.h>

/* While one batch is searched, a second is queued behind it and a third is being handed out. */
enum { SEARCHERS = 3 };

struct cuda_backend {
    struct backend base;
    struct gpu_device device;
    struct kernels kernels;
    struct uploader *uploader;
};

struct cuda_picture {
    struct picture base;
    struct gpu_plane plane;
};

struct cuda_searcher {
    struct searcher base;
    cuda_stream stream;
    struct gpu_buffer results;
    struct pinned_buffer downloaded;
};

static struct cuda_backend *bind_thread(struct backend *backend) {
    struct cuda_backend *self = (struct cuda_backend *)backend;
    if (self->device.context)
        gpu_device_bind(&self->device);
    return self;
}

static int cuda_open(struct backend *backend, struct error *error) {
    struct cuda_backend *self = (struct cuda_backend *)backend;
    int status = kernels_load(&self->kernels, &self->device, error);
    if (status < 0)
        return status;
    snprintf(backend->info.device, sizeof backend->info.device, "%s", self->device.name);
    backend->info.searchers = SEARCHERS;
    backend->info.batch = BACKEND_MAX_BATCH;
    return uploader_create(&self->uploader, error);
}

static void cuda_close(struct backend *backend) {
    struct cuda_backend *self = bind_thread(backend);
    uploader_destroy(self->uploader);
    kernels_unload(&self->kernels, &self->device);
}

static int cuda_picture_create(struct picture *picture, struct error *error) {
    bind_thread(picture->backend);
    return gpu_plane_alloc(&((struct cuda_picture *)picture)->plane, picture->width, picture->height, error);
}

static int cuda_picture_load(struct picture *picture, const struct plane *luma, struct error *error) {
    struct cuda_backend *backend = bind_thread(picture->backend);
    return uploader_copy(backend->uploader, luma, &((struct cuda_picture *)picture)->plane, error);
}

static void cuda_picture_destroy(struct picture *picture) {
    bind_thread(picture->backend);
    gpu_plane_free(&((struct cuda_picture *)picture)->plane);
}

static int cuda_searcher_create(struct searcher *searcher, struct error *error) {
    bind_thread(searcher->backend);
    return gpu_stream_create(&((struct cuda_searcher *)searcher)->stream, error);
}

/* Where a job's planes lie among the batch's results, which come down in one copy. */
struct result_layout {
    size_t blocks, vectors, sad;
};

static struct result_layout lay_out(const struct search_job *job, size_t *size) {
    int block = job->options.block;
    struct result_layout layout = {
        .blocks =
            (size_t)divide_up(job->current->width, block) * (size_t)divide_up(job->current->height, block),
        .vectors = *size,
    };
    layout.sad = layout.vectors + layout.blocks * sizeof(struct vector);
    *size = layout.sad + layout.blocks * sizeof(uint32_t);
    return layout;
}

static struct device_job on_device(const struct search_job *job, const struct result_layout *layout,
                                   cuda_address results) {
    const struct gpu_plane *current = &((const struct cuda_picture *)job->current)->plane;
    const struct gpu_plane *reference = &((const struct cuda_picture *)job->reference)->plane;
    return (struct device_job){
        .current = current->data,
        .reference = reference->data,
        .pitch = current->pitch,
        .width = job->current->width,
        .height = job->current->height,
        .options = job->options,
        .vectors = results + layout->vectors,
        .sad = results + layout->sad,
    };
}

static void hand_out(const uint8_t *results, const struct result_layout *layout,
                     const struct field_planes *to) {
    memcpy(to->vectors, results + layout->vectors, layout->blocks * sizeof *to->vectors);
    memcpy(to->sad, results + layout->sad, layout->blocks * sizeof *to->sad);
}

static int cuda_run(struct searcher *searcher, struct search_job *const *jobs, int count,
                    struct error *error) {
    struct cuda_searcher *self = (struct cuda_searcher *)searcher;
    struct cuda_backend *backend = bind_thread(searcher->backend);
    struct result_layout layouts[BACKEND_MAX_BATCH];
    size_t size = 0;
    for (int i = 0; i < count; i++)
        layouts[i] = lay_out(jobs[i], &size);
    int status = gpu_buffer_reserve(&self->results, size, error);
    if (status == 0)
        status = pinned_buffer_reserve(&self->downloaded, size, error);
    if (status < 0)
        return status;

    struct device_job device_jobs[BACKEND_MAX_BATCH];
    for (int i = 0; i < count; i++)
        device_jobs[i] = on_device(jobs[i], &layouts[i], self->results.data);
    int result = launch_full_search(&backend->kernels, self->stream, device_jobs, count);
    if (!result)
        result = cuda.download(self->downloaded.data, self->results.data, size, self->stream);
    /* Wait after a failure too: what was queued still reads the pictures. */
    int waited = cuda.stream_wait(self->stream);
    status = cuda_check(result ? result : waited, "the search failed on the GPU", error);
    for (int i = 0; status == 0 && i < count; i++)
        hand_out(self->downloaded.data, &layouts[i], &jobs[i]->result);
    return status;
}

static void cuda_searcher_destroy(struct searcher *searcher) {
    struct cuda_searcher *self = (struct cuda_searcher *)searcher;
    bind_thread(searcher->backend);
    gpu_buffer_free(&self->results);
    pinned_buffer_free(&self->downloaded);
    if (self->stream)
        cuda.stream_destroy(self->stream);
}

const struct backend_ops cuda_backend_ops = {
    .backend_size = sizeof(struct cuda_backend),
    .picture_size = sizeof(struct cuda_picture),
    .searcher_size = sizeof(struct cuda_searcher),
    .open = cuda_open,
    .close = cuda_close,
    .picture_create = cuda_picture_create,
    .picture_load = cuda_picture_load,
    .picture_destroy = cuda_picture_destroy,
    .searcher_create = cuda_searcher_create,
    .searcher_run = cuda_run,
    .searcher_destroy = cuda_searcher_destroy,
};
