/* Runs a batch of jobs on one CUDA stream: lays out their memory, queues their kernels, and brings their
 * results down in few copies. Starts zeroed but for `launcher`. One bound thread. */
#pragma once

#include "gpu/memory.h"
#include "motion/cuda/launch.h"

/* One is being filled while the other is read. */
enum { HOST_BUFFERS = 2 };

struct batch_runner {
    struct launcher launcher;
    struct gpu_buffer results, scratch, plans;
    struct pinned_buffer host_results[HOST_BUFFERS], host_plans;
};

/* Takes room for any job of up to 1080p, so that such streams go on when the GPU's memory is full. */
int batch_runner_prepare(struct batch_runner *runner, size_t free_bytes, struct error *error);

/* A job's frames are on the device, and its results and predictors are on the host. */
int batch_run(struct batch_runner *runner, const struct device_job *jobs, int count, bool eager,
              struct error *error);

void batch_runner_free(struct batch_runner *runner);
