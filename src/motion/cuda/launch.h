/* Queues the kernels of each method on a CUDA stream. Each returns the driver's result. A bound thread. */
#pragma once

#include "motion/cuda/graph_cache.h"
#include "motion/cuda/kernels.h"
#include "motion/plan.h"

/* A search job whose pointers are all into device memory. */
struct device_job {
    struct luma_pair luma;
    struct search_options options;
    struct search_guide guide;
    struct field_planes results[MAX_JOB_FIELDS];
};

struct launcher {
    const struct kernels *kernels;
    cuda_stream stream;
    struct graph_cache graphs;
};

/* Searches the jobs whose method is full and that are not guided, with one launch for each block size among
 * them. */
int launch_full_search(const struct launcher *launcher, const struct device_job *jobs, int count);

/* Each takes plans on the host, and the address of their copy on the device. */
int launch_pyramids(struct launcher *launcher, const struct pyramid_plan *plans, cuda_address copy, int count,
                    int variant);
int launch_guided(const struct launcher *launcher, const struct guided_plan *plans, cuda_address copy,
                  int count);
int launch_finish(const struct launcher *launcher, const struct finish_plan *plans, cuda_address copy,
                  int count);
