// The temporal filter: one kernel for each rule in src/motion/rules/filter.h and noise.h, for one frame.
//
// blockIdx.z is the plane, and blockIdx.y the reference. The x indices run along the rows.
//
// A thread owns a column of a tile or of a strip, which it keeps in registers, or one block of 4x4. A warp's
// threads lie side by side, so their loads fall in few lines of the L1 cache, and no shared memory is used
// but for the histograms.
#include "cell_launch.h"
#include "motion/rules/single_reals.h"

#include "motion/rules/filter.h"
#include "motion/rules/noise.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(CELL_THREADS)
#define PLAN const __grid_constant__ filter_plan plan

namespace {

__device__ bool locate(int cols, int rows, int &col, int &row) {
    const int index = blockIdx.x * CELL_THREADS + threadIdx.x;
    row = index / cols;
    col = index - row * cols;
    return row < rows;
}

__device__ void clear(int histograms[NOISE_HISTOGRAMS][NOISE_BINS]) {
    for (int i = threadIdx.x; i < NOISE_HISTOGRAMS * NOISE_BINS; i += NOISE_SAMPLES)
        histograms[i / NOISE_BINS][i % NOISE_BINS] = 0;
}

} // namespace

KERNEL filter_unpack(const __grid_constant__ unpack_plan plan) {
    const plane_shape &shape = plan.shapes[blockIdx.z];
    int x, y;
    if (!locate(shape.pitch, shape.rows, x, y))
        return;
    x -= FILTER_BORDER;
    y -= FILTER_BORDER;
    const int sample =
        unpacked_sample(&plan, blockIdx.z, within(x, 0, shape.width - 1), within(y, 0, shape.height - 1));
    plan.samples[blockIdx.z][y * shape.pitch + x] = sample;
    if (!blockIdx.z && x >= 0 && x < plan.luma_width && y >= 0 && y < shape.height)
        plan.luma[y * plan.luma_pitch + x] = luma_of_sample(sample);
}

KERNEL filter_predict(PLAN) {
    const plane_shape *shape = &plan.planes[blockIdx.z].shape;
    int x, row;
    if (locate(tile_columns(shape) * TILE, tile_rows(shape), x, row))
        predict_tile(&plan, blockIdx.z, blockIdx.y, x / TILE, row, x % TILE);
}

// A thread has one sample block, and a thread block one plane.
extern "C" __global__ void __launch_bounds__(NOISE_SAMPLES) filter_measure(PLAN) {
    __shared__ int histograms[NOISE_HISTOGRAMS][NOISE_BINS];
    __shared__ float quantiles[NOISE_HISTOGRAMS];
    __shared__ int votes[FILTER_MAX_REFERENCES];
    const int thread = threadIdx.x;
    clear(histograms);
    if (thread < FILTER_MAX_REFERENCES)
        votes[thread] = 0;
    __syncthreads();
    int bins[NOISE_HISTOGRAMS];
    noise_bins(&plan, blockIdx.z, thread, bins);
    for (int i = 0; i < NOISE_HISTOGRAMS; i++)
        if (bins[i] >= 0)
            atomicAdd(&histograms[i][bins[i]], 1);
    __syncthreads();
    if (thread % 32 == 0 && thread / 32 < NOISE_HISTOGRAMS)
        quantiles[thread / 32] = noise_quantile(histograms[thread / 32], noise_percent(thread / 32));
    __syncthreads();
    if (!thread)
        noise_conclude(&plan, blockIdx.z, quantiles);
    if (blockIdx.z)
        return;
    clear(histograms);
    __syncthreads();
    const noise_sample sample = noise_sample_at(&plan.planes[0], thread);
    for (int i = 0; i < plan.reference_count; i++) {
        const mismatch mismatch = noise_mismatch(&plan.planes[0], i, sample.first);
        atomicAdd(&votes[i], shot_vote(&plan, sample, mismatch));
        if (is_unclipped(sample))
            atomicAdd(&histograms[i][gain_bin(sample, mismatch)], 1);
    }
    __syncthreads();
    const unsigned related = __ballot_sync(~0u, thread < plan.reference_count && votes[thread] >= 0);
    if (!thread)
        plan.findings->related = related;
    if (thread % 32 == 0 && thread / 32 < FILTER_MAX_REFERENCES)
        plan.findings->gains[thread / 32] = gain_of(histograms[thread / 32]);
    if (thread >= plan.plane_count &&
        thread < FILTER_MAX_PLANES) // all of the findings are copied to the host
        plan.findings->temporal[thread] = plan.findings->spatial[thread] = 0;
}

KERNEL filter_expose(PLAN) {
    const plane_shape *shape = &plan.planes[0].shape;
    int x, row;
    if (plan.findings->gains[blockIdx.y] != 0 && locate(tile_columns(shape) * TILE, tile_rows(shape), x, row))
        match_exposure(&plan, blockIdx.y, x / TILE, row, x % TILE);
}

KERNEL filter_blend(PLAN) {
    const plane_shape *shape = &plan.planes[blockIdx.z].shape;
    int x, strip;
    if (locate(blended_columns(shape), blended_strips(shape), x, strip))
        blend_strip(&plan, blockIdx.z, x, strip);
}

KERNEL filter_shrink(PLAN, int phase) {
    const plane_shape *shape = &plan.planes[blockIdx.z].shape;
    int col, row;
    if (locate(shrunk_columns(shape) / 4, shrunk_rows(shape) / 4, col, row))
        shrink_block(&plan, blockIdx.z, phase, col, row);
}

KERNEL filter_pack(PLAN) {
    const filter_plane &plane = plan.planes[blockIdx.z];
    int x, y;
    if (!locate(plane.shape.width, plane.shape.height, x, y))
        return;
    const int sample = packed_sample(plane.shrunk[y * plane.shape.pitch + x], plan.sample_bytes);
    if (plan.sample_bytes == 1)
        plane.output[y * plane.shape.width + x] = sample;
    else
        reinterpret_cast<uint16_t *>(plane.output)[y * plane.shape.width + x] = sample;
}
