// The pyramid search: one kernel for each rule in src/motion/rules/, over a batch of jobs of any sizes.
//
//     blockIdx.z  the job        blockIdx.y  the frame or direction        blockIdx.x, threadIdx.x  the cell
//
// In matching, a thread owns one cell. It keeps the cell's 8x8 window of gradients in 32 registers, and its
// neighbours' vectors in more. Each candidate lies somewhere else, so there is no window for a thread block
// to share and no shared memory is used; neighbouring cells mostly agree, so a warp's loads fall in a few
// lines of the L1 cache. The grid is sized for the largest job, and threads beyond a smaller one's end return
// at once.
#include "cell_launch.h"
#include "clamped_word.cuh"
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

__device__ __forceinline__ void inherit_or_rest(const pyramid_plan *plan, const pyramid_step *step,
                                                int direction, int col, int row) {
    const pyramid_level *level = &plan->levels[step->level];
    rest_margins(level, &level->grids[direction].mesh, col, row);
    if (!inherit_cell(plan, step, direction, col, row))
        cell_rest(&level->grids[direction], row * level->cols + col);
}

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

// compress_gradient() of every gradient that there can be, as looking one up takes a fifth of the
// instructions.
constexpr int GRADIENT_BIAS = 4096;

struct alignas(16) FeatureTable {
    uint8_t at[2 * GRADIENT_BIAS];
};

constexpr FeatureTable make_feature_table() {
    FeatureTable table = {};
    for (int i = 0; i < 2 * GRADIENT_BIAS; i++)
        table.at[i] = compress_gradient(i - GRADIENT_BIAS);
    return table;
}

__device__ const FeatureTable feature_table = make_feature_table();

} // namespace

#define KERNEL extern "C" __global__ void __launch_bounds__(CELL_THREADS)
#define PLANS const pyramid_plan *__restrict__ plans

// A thread makes four columns of a band, as halve_pixel() does.
KERNEL pyramid_halve(PLANS, int index) {
    const pyramid_level &level = plans[blockIdx.z].levels[index];
    const int height = level.luma.height, pitch = level.luma.pitch;
    int word, band;
    if (index > plans[blockIdx.z].top ||
        !locate(pitch / 4, (height + HALVED_ROWS - 1) / HALVED_ROWS, word, band))
        return;
    const luma_pair &below = (&level - 1)->luma;
    auto word_at = [&](int k) {
        return ClampedWord(below.pixels[blockIdx.y], 8 * word + 4 * k - 4, below.width);
    };
    const ClampedWord sources[4] = {word_at(0), word_at(1), word_at(2), word_at(3)};
    uint32_t across[2 * HALVED_ROWS + 2][4];
#pragma unroll
    for (int i = 0; i < 2 * HALVED_ROWS + 2; i++) {
        const uint32_t row = within(2 * HALVED_ROWS * band - 1 + i, 0, below.height - 1);
        uint32_t words[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            words[k] = sources[k].pixels(row, below.pitch);
            // The taps are scaled to sum to 256 in the end, which leaves each result in a byte of its own.
#pragma unroll
        for (int k = 0; k < 4; k++)
            across[i][k] = __dp4a(__funnelshift_r(words[(k + 1) / 2], words[(k + 3) / 2], k % 2 ? 8 : 24),
                                  0x040c0c04U, 16U);
    }
    const int last = min(3, level.luma.width - 1 - 4 * word);
    const uint32_t repeat_last = min(last, 1) << 4 | min(last, 2) << 8 | last << 12;
    uint8_t *out = level.halved[blockIdx.y] + HALVED_ROWS * band * pitch + 4 * word;
#pragma unroll
    for (int y = 0; y < HALVED_ROWS; y++) {
        auto down = [&](int k) {
            return across[2 * y][k] + 3 * (across[2 * y + 1][k] + across[2 * y + 2][k]) +
                   across[2 * y + 3][k];
        };
        const uint32_t pixels = __byte_perm(down(0) + (down(1) << 16), down(2) + (down(3) << 16), 0x7531);
        if (HALVED_ROWS * band + y < height)
            *reinterpret_cast<uint32_t *>(out + y * pitch) = pick_bytes(pixels, 0, repeat_last);
    }
}

// A thread makes four columns of a band, which may be in the flat border. The taps are linear, so each number
// holds two pixels, 16 bits apart: columns 0 and 2, or 1 and 3.
KERNEL pyramid_features(PLANS, int index) {
    __shared__ FeatureTable table;
#pragma unroll
    for (int i = 0; i < int(sizeof table / sizeof(uint4)); i += CELL_THREADS)
        reinterpret_cast<uint4 *>(&table)[i + threadIdx.x] =
            reinterpret_cast<const uint4 *>(&feature_table)[i + threadIdx.x];
    __syncthreads();
    const pyramid_level &level = plans[blockIdx.z].levels[index];
    const int width = level.luma.width, height = level.luma.height, pitch = level.feature_pitch;
    int word, band;
    if (index > plans[blockIdx.z].top ||
        !locate(pitch / FEATURE_BYTES / 4, (height + 2 * FEATURE_BORDER + FEATURE_ROWS - 1) / FEATURE_ROWS,
                word, band))
        return;
    const int x = 4 * word - FEATURE_BORDER, top = band * FEATURE_ROWS - FEATURE_BORDER;
    const uint8_t *luma = level.luma.pixels[blockIdx.y];
    const ClampedWord left(luma, x - 4, width), middle(luma, x, width), right(luma, x + 4, width);
    row_terms terms[2][FEATURE_ROWS + 4];
#pragma unroll
    for (int i = 0; i < FEATURE_ROWS + 4; i++) {
        const uint32_t row = within(top - 2 + i, 0, height - 1), own = middle.pixels(row, level.luma.pitch);
        const uint32_t words[3] = {__funnelshift_r(left.pixels(row, level.luma.pitch), own, 16), own,
                                   __funnelshift_r(own, right.pixels(row, level.luma.pitch), 16)};
        int pairs[6], blurs[4];
#pragma unroll
        for (int k = 0; k < 6; k++)
            pairs[k] = __byte_perm(words[k / 2], 0, k % 2 ? 0x4341 : 0x4240);
#pragma unroll
        for (int k = 0; k < 4; k++)
            blurs[k] = blur_taps(pairs[k], pairs[k + 1], pairs[k + 2]);
        terms[0][i] = {blurs[1], blurs[2] - blurs[0]};
        terms[1][i] = {blurs[2], blurs[3] - blurs[1]};
    }
    const int columns = x < 0 ? 0 : width - x;
    const uint2 inside = {columns > 1   ? ~0u
                          : columns > 0 ? 0xffff
                                        : 0,
                          columns > 3   ? ~0u
                          : columns > 2 ? 0xffff
                                        : 0};
    uint8_t *out = level.features[blockIdx.y] + (top * pitch + x * FEATURE_BYTES);
#pragma unroll
    for (int i = 0; i < FEATURE_ROWS; i++) {
        uint32_t first = 0, second = 0;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const row_terms *rows = terms[k / 2] + i;
            const int pair = k % 2 ? slope_taps(rows[0].blur, rows[1].blur, rows[3].blur, rows[4].blur)
                                   : blur_taps(rows[1].slope, rows[2].slope, rows[3].slope);
            const uint32_t places = pair + GRADIENT_BIAS * 0x10001;
            first += table.at[places & 0xffff] << 8 * k;
            second += table.at[places >> 16] << 8 * k;
        }
        constexpr uint32_t FLAT = FEATURE_FLAT * 0x01010101;
        const bool has_pixels = top + i >= 0 && top + i < height;
        if (top + i < height + FEATURE_BORDER)
            *reinterpret_cast<uint2 *>(out + i * pitch) =
                has_pixels ? make_uint2((first & inside.x) | (FLAT & ~inside.x),
                                        (second & inside.y) | (FLAT & ~inside.y))
                           : make_uint2(FLAT, FLAT);
    }
}

// blockIdx.y is a noisy level, or the one after them for the vote on the camera.
KERNEL pyramid_survey(PLANS) {
    const pyramid_plan *plan = plans + blockIdx.z;
    __shared__ int sum;
    if (!threadIdx.x)
        sum = 0;
    __syncthreads();
    for (int voter = threadIdx.x; voter < VOTERS; voter += CELL_THREADS)
        atomicAdd(&sum, blockIdx.y < NOISY_LEVELS ? voter_change(plan, blockIdx.y, voter)
                                                  : camera_vote(plan, voter));
    __syncthreads();
    if (!threadIdx.x && blockIdx.y < NOISY_LEVELS)
        plan->survey->most_noise[blockIdx.y] = most_noise_of(sum);
    else if (!threadIdx.x)
        plan->survey->camera_moves = sum > VOTES_TO_MOVE;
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
    apply<inherit_or_rest, true>(plans, step);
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
