#include "motion/backend_ops.h"

#include "base/text.h"
#include <stdlib.h>
#include <strings.h>

static const char *const kind_names[] = {"auto", "cuda", "cpu", "scalar"};

uint64_t search_job_work(const struct search_job *job) {
    enum { PYRAMID_AS_RANGE = 32 }; /* which takes about as long on a GPU */
    const struct picture *picture = job->current;
    int range = job->options.method == METHOD_FULL && !job->filter
                    ? search_range(&job->options, picture->width, picture->height)
                    : PYRAMID_AS_RANGE << (job->options.preset == PRESET_BEST || job->options.block < 8);
    const int searches =
        job->filter ? 2 * job->filter->reference_count + 1 : search_field_count(&job->options);
    return (uint64_t)(picture->width * picture->height) *
           (uint64_t)((2 * range + 1) * (2 * range + 1) * searches);
}

int backend_kind_parse(const char *name, enum backend_kind *kind, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (!strcasecmp(name, kind_names[i])) {
            *kind = (enum backend_kind)i;
            return 0;
        }
    }
    return FAIL(error, EINVAL, "backend must be " BACKEND_CHOICES ", not '%.*s'", text_quotable(name), name);
}

const char *backend_kind_name(enum backend_kind kind) {
    return kind_names[kind];
}

static int open_kind(enum backend_kind kind, int gpu, struct backend **backend, struct error *error) {
    const struct backend_ops *ops = kind == BACKEND_CUDA ? &cuda_backend_ops : &host_backend_ops;
    struct backend *self = calloc(1, ops->backend_size);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->ops = ops;
    self->info.kind = kind;
    self->info.ordinal = gpu;
    int status = ops->open(self, error);
    if (status < 0) {
        backend_close(self);
        return FAIL(error, -status, "the %s backend is not available: %s", kind_names[kind], error->text);
    }
    *backend = self;
    return 0;
}

int backend_open(enum backend_kind kind, int gpu, struct backend **backend, struct error *error) {
    if (kind != BACKEND_AUTO)
        return open_kind(kind, gpu, backend, error);
    struct error fallback;
    if (open_kind(BACKEND_CUDA, gpu, backend, &fallback) == 0)
        return 0;
    int status = open_kind(BACKEND_CPU, gpu, backend, error);
    if (status == 0)
        (*backend)->info.fallback = fallback;
    return status;
}

const struct backend_info *backend_info(const struct backend *backend) {
    return &backend->info;
}

void backend_close(struct backend *backend) {
    if (backend && backend->ops->close)
        backend->ops->close(backend);
    free(backend);
}

bool backend_pin(struct backend *backend, void *memory, size_t size) {
    return backend->ops->pin && backend->ops->pin(backend, memory, size);
}

void backend_unpin(struct backend *backend, void *memory) {
    backend->ops->unpin(backend, memory);
}

int picture_create_with_format(struct backend *backend, const struct frame_format *format,
                               struct picture **picture, struct error *error) {
    struct picture *self = calloc(1, backend->ops->picture_size);
    if (!self)
        return FAIL_NO_MEMORY(error);
    *self = (struct picture){backend, format->width, format->height, *format};
    int status = backend->ops->picture_create(self, error);
    if (status < 0)
        picture_destroy(self);
    else
        *picture = self;
    return status;
}

int picture_create(struct backend *backend, int width, int height, struct picture **picture,
                   struct error *error) {
    return picture_create_with_format(backend, &(struct frame_format){.width = width, .height = height},
                                      picture, error);
}

int picture_load_frame(struct picture *picture, const uint8_t *frame, ptrdiff_t stride, struct error *error) {
    return picture->backend->ops->picture_load_frame(picture, frame, stride, error);
}

int picture_load(struct picture *picture, const struct plane *luma, struct error *error) {
    return picture->backend->ops->picture_load(picture, luma, error);
}

int picture_load_pinned(struct picture *picture, const struct plane *luma, struct error *error) {
    return picture->backend->ops->picture_load_pinned(picture, luma, error);
}

int picture_begin_load(struct picture *picture, const struct luma *luma, struct error *error) {
    const struct backend_ops *ops = picture->backend->ops;
    return ops->picture_begin_load ? ops->picture_begin_load(picture, luma, error)
                                   : ops->picture_load(picture, &luma->plane, error);
}

int picture_end_load(struct picture *picture, struct error *error) {
    const struct backend_ops *ops = picture->backend->ops;
    return ops->picture_end_load ? ops->picture_end_load(picture, error) : 0;
}

int picture_read(const struct picture *picture, uint8_t *luma, struct error *error) {
    return picture->backend->ops->picture_read(picture, luma, error);
}

void picture_destroy(struct picture *picture) {
    if (picture)
        picture->backend->ops->picture_destroy(picture);
    free(picture);
}

int searcher_create(struct backend *backend, struct searcher **searcher, struct error *error) {
    struct searcher *self = calloc(1, backend->ops->searcher_size);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->backend = backend;
    int status = backend->ops->searcher_create ? backend->ops->searcher_create(self, error) : 0;
    if (status < 0)
        searcher_destroy(self);
    else
        *searcher = self;
    return status;
}

void searcher_make_eager(struct searcher *searcher) {
    searcher->eager = true;
}

int searcher_run(struct searcher *searcher, struct search_job *const *jobs, int count, struct error *error) {
    return searcher->backend->ops->searcher_run(searcher, jobs, count, error);
}

void searcher_destroy(struct searcher *searcher) {
    if (searcher)
        searcher->backend->ops->searcher_destroy(searcher);
    free(searcher);
}
