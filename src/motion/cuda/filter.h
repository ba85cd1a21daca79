/* Runs the temporal filter on one CUDA stream. A bound thread. */
#pragma once

#include "motion/backend.h"
#include "motion/cuda/batch.h"

/* Of the current frame, and then of each reference, on the device. */
struct filter_inputs {
    const uint8_t *luma[1 + FILTER_MAX_REFERENCES];
    uintptr_t samples[1 + FILTER_MAX_REFERENCES];
    int luma_pitch;
};

/* Returns the driver's result. */
int launch_unpack(const struct kernels *kernels, cuda_stream stream, struct unpack_plan *plan);

/* It uses the runner's buffers, and returns when the job has its output. */
int filter_run(struct batch_runner *runner, const struct frame_format *format,
               const struct filter_inputs *inputs, struct filter_job *job, struct error *error);
