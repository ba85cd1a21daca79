/* The cpu and scalar backends: pictures in host memory, a frame to a thread. */
#include "config.h"
#include "motion/backend_ops.h"
#include "motion/full.h"

#include <libavutil/cpu.h>
#include <stdio.h>

struct host_backend {
    struct backend base;
    full_search_fn *full_search;
};

struct host_picture {
    struct picture base;
    uint8_t *pixels;
};

static int host_open(struct backend *backend, struct error *error) {
    (void)error;
    struct host_backend *self = (struct host_backend *)backend;
    const char *instructions = "plain C";
    self->full_search = full_search_scalar;
#ifdef HAVE_AVX2
    if (backend->info.kind == BACKEND_CPU && __builtin_cpu_supports("avx2")) {
        instructions = "AVX2";
        self->full_search = full_search_avx2;
    }
#endif
    backend->info.searchers = av_cpu_count();
    backend->info.batch = 1;
    snprintf(backend->info.device, sizeof backend->info.device, "%s, %d threads", instructions,
             backend->info.searchers);
    return 0;
}

static int host_picture_create(struct picture *picture, struct error *error) {
    struct host_picture *self = (struct host_picture *)picture;
    self->pixels = malloc((size_t)picture->width * (size_t)picture->height);
    return self->pixels ? 0 : FAIL_NO_MEMORY(error);
}

static int host_picture_load(struct picture *picture, const struct plane *luma, struct error *error) {
    (void)error;
    struct host_picture *self = (struct host_picture *)picture;
    plane_copy(luma, 0, 0, picture->width, picture->height, self->pixels, picture->width);
    return 0;
}

static void host_picture_destroy(struct picture *picture) {
    free(((struct host_picture *)picture)->pixels);
}

static struct plane plane_of(const struct picture *picture) {
    const struct host_picture *self = (const struct host_picture *)picture;
    return (struct plane){self->pixels, picture->width, picture->width, picture->height};
}

static int host_run(struct searcher *searcher, struct search_job *const *jobs, int count,
                    struct error *error) {
    (void)error;
    const struct host_backend *backend = (const struct host_backend *)searcher->backend;
    for (int i = 0; i < count; i++) {
        const struct search_job *job = jobs[i];
        struct plane current = plane_of(job->current);
        struct plane reference = plane_of(job->reference);
        backend->full_search(&current, &reference, job->options.block, search_range(&job->options),
                             &job->result);
    }
    return 0;
}

const struct backend_ops host_backend_ops = {
    .backend_size = sizeof(struct host_backend),
    .picture_size = sizeof(struct host_picture),
    .searcher_size = sizeof(struct searcher),
    .open = host_open,
    .picture_create = host_picture_create,
    .picture_load = host_picture_load,
    .picture_destroy = host_picture_destroy,
    .searcher_run = host_run,
};
