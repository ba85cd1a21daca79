/* The compiled kernels, embedded in the program and loaded onto a GPU. */
#pragma once

#include "gpu/device.h"
#include "motion/rules/plan.h"

enum { BLOCK_SIZES = 4 }; /* 4 << i */

enum kernel_file {
    KERNELS_FULL_SEARCH,
    KERNELS_PYRAMID,
    KERNELS_FINISH,
    KERNELS_COPY_LUMA,
    KERNELS_GUIDED,
    KERNELS_FILTER,
    KERNEL_FILES
};

struct kernels {
    cuda_module modules[KERNEL_FILES];
    cuda_function full_search[BLOCK_SIZES];
    cuda_function halve, features, survey, steps[STEP_RELAX + 1], relax_stage;
    cuda_function guided_blocks, guided_trees;
    cuda_function unpack, predict, measure, expose, blend, shrink, pack;
    cuda_function finish, rate, copy_luma;
};

/* Opens `device` and loads the kernels onto it. `kernels` starts zeroed; unload it after a failure too. */
int kernels_load(struct kernels *kernels, struct gpu_device *device, int ordinal, struct error *error);
void kernels_unload(struct kernels *kernels, struct gpu_device *device);
