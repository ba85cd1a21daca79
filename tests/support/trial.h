/* A pair of pictures with search options, run on any backend. */
#pragma once

#include "motion/backend.h"
#include "support/images.h"

struct trial {
    struct image current, reference;
    struct search_options options;
    struct search_guide guide; /* its predictors are the trial's to free */
    int blocks;
};

/* Its pictures are still to be filled. */
struct trial trial_create(uint64_t *random, int width, int height, struct search_options options);
void trial_free(struct trial *trial);

/* Skips the test if the backend is CUDA and there is no GPU, unless $MVEC_REQUIRE_GPU is set. */
struct backend *trial_backend(enum backend_kind kind);

/* Entries for cmocka's list. The test finds its backend with backend_of(). */
#define ON(kind, test)                                                                                       \
    {                                                                                                        \
#test " on " #kind, test, NULL, NULL, &(enum backend_kind) {                                         \
            BACKEND_##kind                                                                                   \
        }                                                                                                    \
    }
#define ON_ALL_BACKENDS(test) ON(SCALAR, test), ON(CPU, test), ON(CUDA, test)

static inline struct backend *backend_of(void **state) {
    return trial_backend(*(const enum backend_kind *)*state);
}

/* Runs them as one batch. Each has MAX_JOB_FIELDS results, which are for search_results_free(). */
void trials_run(struct backend *backend, const struct trial *trials, int count,
                struct field_planes (*results)[MAX_JOB_FIELDS]);
