/* What a backend implements. Its own types begin with the ones here, which backend.c allocates zeroed.
 * Each destructor also runs after its constructor has failed. */
#pragma once

#include "motion/backend.h"

struct backend {
    const struct backend_ops *ops;
    struct backend_info info;
};

struct picture {
    struct backend *backend;
    int width, height;
    struct frame_format format; /* with no planes, if it has only luma */
};

struct searcher {
    struct backend *backend;
    bool eager;
};

struct backend_ops {
    size_t backend_size, picture_size, searcher_size;
    int (*open)(struct backend *backend, struct error *error);
    void (*close)(struct backend *backend); /* optional */
    /* These five are optional. */
    bool (*pin)(struct backend *backend, void *memory, size_t size);
    void (*unpin)(struct backend *backend, void *memory);
    int (*picture_load_pinned)(struct picture *picture, const struct plane *luma, struct error *error);
    int (*picture_begin_load)(struct picture *picture, const struct luma *luma, struct error *error);
    int (*picture_end_load)(struct picture *picture, struct error *error);

    int (*picture_create)(struct picture *picture, struct error *error);
    int (*picture_load)(struct picture *picture, const struct plane *luma, struct error *error);
    int (*picture_load_frame)(struct picture *picture, const uint8_t *frame, ptrdiff_t stride,
                              struct error *error);
    int (*picture_read)(const struct picture *picture, uint8_t *luma, struct error *error);
    void (*picture_destroy)(struct picture *picture);
    int (*searcher_create)(struct searcher *searcher, struct error *error); /* optional */
    int (*searcher_run)(struct searcher *searcher, struct search_job *const *jobs, int count,
                        struct error *error);
    void (*searcher_destroy)(struct searcher *searcher);
};

extern const struct backend_ops host_backend_ops, cuda_backend_ops;
