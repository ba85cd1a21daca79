// The pyramid search: one kernel for each rule in src/motion/rules/, over a batch of jobs of any sizes.
//
//     blockIdx.z  the job        blockIdx.y  the frame or direction        blockIdx.x, threadIdx.x  the cell
//
// A thread owns one cell. It keeps the cell's 8x8 window of gradients in 32 registers, and its neighbours'
// vectors in more. Each candidate lies somewhere else, so there is no window for a thread block to share and
// no shared memory is used; neighbouring cells mostly agree, so a warp's loads fall in a few lines of the L1
// cache. The grid is sized for the largest job, and threads beyond a smaller one's end return at once.
#include "cell_launch.h"
#include "primitives.cuh"

#include "motion/rules/matching.h"
#include "motion/rules/relaxation.h"

namespace {

// Finds the thread's item in a grid of `cols` x `rows`, with `lanes` threads to an item.
__device__ bool locate(int cols, int rows, int &col, int &row, int lanes = 1) {
    int index = (blockIdx.x * CELL_THREADS + threadIdx.x) / lanes;
    row = index / cols;
    col = index - row * cols;
    return row < rows;
}

using CellRule = void (*)(const pyramid_plan *, const pyramid_step *, int, int, int);

template <CellRule RULE_FOR_CELL, bool EVERY_CELL = false>
__device__ __forceinline__ void apply(const pyramid_plan *plans, const pyramid_step &step) {
    const pyramid_plan *plan = plans + blockIdx.z;
    int col, row;
    const pyramid_level &level = plan->levels[step.level];
    if (step.level <= plan->top && locate(level.cols, level.rows, col, row) &&
        (EVERY_CELL || level.grids[blockIdx.y].awake[row * level.cols + col]))
        RULE_FOR_CELL(plan, &step, blockIdx.y, col, row);
}

// A stage is RELAX_WEIGH, or the number of a sweep.
__device__ __forceinline__ void relax_cell(const pyramid_level &level, const pyramid_step &step, int round,
                                           int stage, int index) {
    const cell_grid &grid = level.grids[blockIdx.y];
    if (!grid.awake[index])
        return;
    if (stage == RELAX_WEIGH)
        weigh_pulls(&grid.mesh, level.cols, index, step.stiffness);
    else
        sweep_cells(&grid.mesh, level.cols, index, stage);
    if (round == step.rounds - 1 && stage == step.sweeps - 1)
        round_cell(&grid, index, level.limit);
}

} // namespace

#define KERNEL extern "C" __global__ void __launch_bounds__(CELL_THREADS)
#define PLANS const pyramid_plan *__restrict__ plans

KERNEL pyramid_halve(PLANS, int index) {
    const pyramid_level &level = plans[blockIdx.z].levels[index];
    int word, y;
    if (index > plans[blockIdx.z].top || !locate(level.luma.pitch / 4, level.luma.height, word, y))
        return;
    const luma_pair *below = &(&level - 1)->luma;
    uint32_t pixels = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        pixels |= halve_pixel(below, blockIdx.y, min(4 * word + i, level.luma.width - 1), y) << 8 * i;
    reinterpret_cast<uint32_t *>(level.halved[blockIdx.y] + y * level.luma.pitch)[word] = pixels;
}

// Covers the flat border too.
KERNEL pyramid_features(PLANS, int index) {
    const pyramid_level &level = plans[blockIdx.z].levels[index];
    const int width = level.luma.width, height = level.luma.height, pitch = level.feature_pitch;
    int x, band;
    if (index > plans[blockIdx.z].top ||
        !locate(pitch / FEATURE_BYTES, (height + 2 * FEATURE_BORDER + FEATURE_ROWS - 1) / FEATURE_ROWS, x,
                band))
        return;
    x -= FEATURE_BORDER;
    const int top = band * FEATURE_ROWS - FEATURE_BORDER;
    uint8_t *out = level.features[blockIdx.y] + (top * pitch + x * FEATURE_BYTES);
    row_terms terms[FEATURE_ROWS + 4];
#pragma unroll
    for (int i = 0; i < FEATURE_ROWS + 4; i++)
        terms[i] = row_terms_at(&level.luma, blockIdx.y, x, top - 2 + i);
#pragma unroll
    for (int i = 0; i < FEATURE_ROWS; i++) {
        uint8_t pair[FEATURE_BYTES];
        features_from(terms + i, pair);
        bool inside = x >= 0 && x < width && top + i >= 0 && top + i < height;
        if (top + i < height + FEATURE_BORDER)
            *reinterpret_cast<uint16_t *>(out + i * pitch) =
                inside ? pair[0] | pair[1] << 8 : FEATURE_FLAT * 0x101;
    }
}

KERNEL pyramid_vote(PLANS) {
    __shared__ int votes;
    if (!threadIdx.x)
        votes = 0;
    __syncthreads();
    for (int voter = threadIdx.x; voter < VOTERS; voter += CELL_THREADS)
        atomicAdd(&votes, camera_vote(plans + blockIdx.z, voter));
    __syncthreads();
    if (!threadIdx.x)
        *plans[blockIdx.z].camera_moves = votes > VOTES_TO_MOVE;
}

// Coarse levels have few cells and many candidates, so `lanes` threads of a warp share each cell.
KERNEL pyramid_scan(PLANS, pyramid_step step, int lanes) {
    const pyramid_plan *plan = plans + blockIdx.z;
    const pyramid_level &level = plan->levels[step.level];
    if (step.level > plan->top)
        return;
    int col, row, key = INT32_MAX;
    const cell_grid &grid = level.grids[blockIdx.y];
    const bool has_cell = locate(level.cols, level.rows, col, row, lanes) &&
                          grid.awake[row * level.cols + col] &&
                          !(grid.flags[row * level.cols + col] & CELL_POLISHED);
    const unsigned members = __ballot_sync(~0u, has_cell);
    if (!has_cell)
        return;
    scan scan;
    scan_open(&scan, plan, &step, blockIdx.y, col, row);
    for (int place = threadIdx.x % lanes; place < scan.span * scan.span; place += lanes) {
        const int x = place % scan.span, y = place / scan.span;
        key = min(key, scan_key(&scan, x, y, cell_sad_whole(&scan.cell, scan_vector(&scan, x, y))));
    }
    for (int apart = lanes / 2; apart; apart /= 2)
        key = min(key, __shfl_xor_sync(members, key, apart));
    if (threadIdx.x % lanes == 0)
        scan_adopt(&scan, &grid, step.buffer, key);
}

KERNEL pyramid_inherit(PLANS, pyramid_step step) {
    apply<inherit_cell, true>(plans, step);
}

KERNEL pyramid_improve(PLANS, pyramid_step step) {
    apply<improve_cell>(plans, step);
}

KERNEL pyramid_settle(PLANS, pyramid_step step) {
    apply<settle_cell>(plans, step);
}

KERNEL pyramid_check(PLANS, pyramid_step step) {
    apply<check_cell>(plans, step);
}

KERNEL pyramid_fill(PLANS, pyramid_step step) {
    apply<fill_cell>(plans, step);
}

KERNEL pyramid_median(PLANS, pyramid_step step) {
    apply<median_cell>(plans, step);
}

KERNEL pyramid_linearise(PLANS, pyramid_step step) {
    apply<linearise_cell>(plans, step);
}

KERNEL pyramid_relax_stage(PLANS, pyramid_step step, int round, int stage) {
    const pyramid_level &level = plans[blockIdx.z].levels[step.level];
    const int index = blockIdx.x * CELL_THREADS + threadIdx.x;
    if (step.level <= plans[blockIdx.z].top && index < level.cols * level.rows)
        relax_cell(level, step, round, stage, index);
}

extern "C" __global__ void __launch_bounds__(RELAX_THREADS) pyramid_relax(PLANS, pyramid_step step) {
    const pyramid_level &level = plans[blockIdx.z].levels[step.level];
    const int cells = step.level <= plans[blockIdx.z].top ? level.cols * level.rows : 0;
    for (int round = 0; round < step.rounds; round++) {
        for (int stage = RELAX_WEIGH; stage < step.sweeps; stage++) {
            for (int index = threadIdx.x; index < cells; index += RELAX_THREADS)
                relax_cell(level, step, round, stage, index);
            __syncthreads();
        }
    }
}
