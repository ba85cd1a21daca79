// A field's last steps, for either method. blockIdx.z is the job, and a thread owns one block, or one patch
// of small ones, which it reads straight from the frames: each pixel is needed only a few times, so nothing
// is staged in shared memory.
#include "cell_launch.h"
#include "primitives.cuh"

#include "motion/rules/appearance.h"

extern "C" __global__ void __launch_bounds__(CELL_THREADS)
    finish_blocks(const finish_plan *__restrict__ plans) {
    const finish_plan plan = plans[blockIdx.z];
    int index = blockIdx.x * CELL_THREADS + threadIdx.x;
    if (index < plan.parts)
        finish_part(&plan, index);
}

extern "C" __global__ void __launch_bounds__(CELL_THREADS)
    rate_blocks(const finish_plan *__restrict__ plans) {
    const finish_plan plan = plans[blockIdx.z];
    int index = blockIdx.x * CELL_THREADS + threadIdx.x;
    if (index >= plan.cols * plan.rows)
        return;
    if (plan.result.confidence)
        rate_block(&plan, index % plan.cols, index / plan.cols);
    if (plan.result.activity)
        measure_activity(&plan, index % plan.cols, index / plan.cols);
    if (plan.result.appearance)
        measure_appearance(&plan, block_at(&plan, index % plan.cols, index / plan.cols), index % plan.cols,
                           index / plan.cols);
}
