/* Queues the kernels of each method on a CUDA stream. A bound thread. */
#pragma once

#include "base/options.h"
#include "motion/cuda/kernels.h"

/* A search job with everything in device memory. */
struct device_job {
    cuda_address current, reference;
    size_t pitch;
    int width, height;
    struct search_options options;
    cuda_address vectors, sad;
};

/* One launch for each block size among the jobs. Returns the driver's result. */
int launch_full_search(const struct kernels *kernels, cuda_stream stream, const struct device_job *jobs,
                       int count);
