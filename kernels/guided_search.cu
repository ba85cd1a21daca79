// The full search around predictors, in a region, or of all partitions of a 64x64 block. blockIdx.z is the
// job.
//
// guided_blocks gives a warp to each block of up to 32x32, and a candidate to each lane. Every block has a
// window of its own, so nothing is staged.
//
// guided_trees gives a thread block to each block of 64x64. It stages up to 33x33 candidates' worth of the
// window at a time, by columns, with a column for every x, as kernels/full_search.cuh does.
//
// Half a warp has the block's sixteen parts of 16x16 at one dx. A thread keeps its part in 64 registers, and
// slides down the window with four sums for each of 12 values of dy. Those give its nine partitions from 8x8
// to 16x16. The six larger shapes are sums over lanes, by one shuffle each. After each turn of 12 values of
// dx, the best keys cross through shared memory to the thread that collects each of the 169 partitions.
//
// Banks: a 16-byte load serves eight lanes at once, from two rows of parts, which lie 16 words apart. A pad
// of 4 words after every 16 columns spreads the four parts of a row.
#include "cell_launch.h"
#include "clamped_word.cuh"
#include "primitives.cuh"

#include "motion/rules/guided.h"

extern "C" __global__ void __launch_bounds__(CELL_THREADS)
    guided_blocks(const guided_plan *__restrict__ plans) {
    const guided_plan *plan = plans + blockIdx.z;
    const int index = (blockIdx.x * CELL_THREADS + threadIdx.x) / 32, side = plan->block;
    if (side == TREE_SIDE || index >= plan->cols * plan->rows)
        return;
    const int col = index % plan->cols, row = index / plan->cols, span = 2 * plan->range + 1;
    const block own = clipped_block(&plan->luma, col * side, row * side, side, side);
    const vector predictor = predictor_of(plan, index);
    unsigned long long best = UINT64_MAX;
    for (int i = threadIdx.x % 32; i < (is_in_region(plan, col, row) ? span * span : 0); i += 32)
        best = min(best, static_cast<unsigned long long>(
                             rank_at(plan, own, predictor, i % span - plan->range, i / span - plan->range)));
    for (int apart = 16; apart; apart /= 2)
        best = min(best, __shfl_xor_sync(~0u, best, apart));
    if (threadIdx.x % 32 == 0)
        store_rank(plan, PARTITION_SHAPES - 1, own.x, own.y, predictor, best);
}

namespace {

constexpr int PART = 16, PART_WORDS = PART / 4, PARTS = 16;
constexpr int BAND = 33, SLIDE = 12, LAST_SLIDE = BAND - 2 * SLIDE;
// A part's last word begins three pixels before its end, which leaves room to start at a whole word.
constexpr int COLUMNS = TREE_SIDE + BAND - 1, COLUMN_WORDS = COLUMNS + 4;
constexpr int SLOTS = TREE_THREADS / PARTS;
// A thread's partitions: four of 8x8, two of 16x8, two of 8x16, and one of each other shape.
constexpr int OWN = 15;
constexpr int PARTITIONS = 169, KEY_PLACES = 12 * PARTS;
static_assert(PARTITIONS <= TREE_THREADS);
// The key of a dy beyond the range. It outweighs any SAD.
constexpr uint32_t NO_CANDIDATE = 1u << 31;

__device__ int column_at(int x) {
    return x * COLUMN_WORDS + x / PART * 4;
}

__device__ int shape_of(int own) {
    return own < 4 ? 0 : own < 8 ? own / 2 - 1 : own - 5;
}

// The partitions are numbered by their place in a thread's list, and then by their first part.
struct Partition {
    int own, part;
};

__device__ Partition partition_at(int number) {
    if (number < 9 * PARTS)
        return {number / PARTS, number % PARTS};
    const int i = number - 9 * PARTS;
    return i < 8    ? Partition{9, 2 * i}
           : i < 16 ? Partition{10, i % 4 + (i - 8) / 4 * 8}
           : i < 20 ? Partition{11, i % 2 * 2 + (i - 16) / 2 * 8}
           : i < 22 ? Partition{12, i % 2 * 8}
           : i < 24 ? Partition{13, i % 2 * 2}
                    : Partition{14, 0};
}

// For each shape from 32x16 up, four bits: those of a lane's number that are 0 in a partition's first part.
constexpr int LATER_PARTS = 0xfd7541;

// Where its key crosses. The three largest shapes take places that 32x32 leaves free.
__device__ int place_of(Partition partition) {
    const int own = partition.own;
    return min(own, 11) * PARTS + partition.part + (own < 12 ? 0 : own == 12 ? 1 : own == 13 ? 4 : 5);
}

// `left` is a multiple of four.
__device__ void stage_window(uint32_t *window, const luma_pair &luma, int left, int top) {
    constexpr int SQUARES = COLUMNS / 4 * (COLUMNS / 4);
    static_assert(SQUARES % TREE_THREADS == 0);
#pragma unroll
    for (int first = 0; first < SQUARES; first += TREE_THREADS) {
        const int i = first + threadIdx.x, x = (i / 4 % (COLUMNS / 4)) * 4, y = (i / COLUMNS * 4 + i % 4) * 4;
        const ClampedWord own(luma.pixels[BACKWARD], left + x, luma.width),
            next(luma.pixels[BACKWARD], left + x + 4, luma.width);
        const uint32_t selectors = (next.selector + 0x4444) * 0x10000 + own.selector;
        uint32_t low[4], high[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const uint32_t row = within(top + y + k, 0, luma.height - 1);
            low[k] = own.load(row, luma.pitch);
            high[k] = next.load(row, luma.pitch);
        }
#pragma unroll
        for (int shift = 0; shift < 4; shift++) {
            auto shifted = [&](int k) { return pick_bytes(low[k], high[k], selectors >> 4 * shift); };
            *reinterpret_cast<uint4 *>(window + column_at(x + shift) + y) =
                make_uint4(shifted(0), shifted(1), shifted(2), shifted(3));
        }
    }
}

struct Part {
    uint32_t words[PART_WORDS][PART];
    uint32_t scales[4]; // what turns each quarter's SAD into a key: 0 if it is outside the frame
    int width, height;  // inside the frame

    __device__ uint32_t mask(int word) const {
        return width >= 4 * word + 4 ? ~0u : ~(~0u << 8 * max(0, width - 4 * word));
    }
};

struct Keys {
    uint32_t own[OWN];
};

// Of one candidate, from the SADs of the part's quarters and the key of its dy.
__device__ __forceinline__ Keys keys_of(const Part &part, const uint32_t *sums, uint32_t key) {
    Keys keys;
    uint32_t *own = keys.own;
#pragma unroll
    for (int k = 0; k < 4; k++)
        own[k] = sums[k] * part.scales[k] + key;
    own[4] = sums[1] * part.scales[1] + own[0];
    own[5] = sums[3] * part.scales[3] + own[2];
    own[6] = sums[2] * part.scales[2] + own[0];
    own[7] = sums[3] * part.scales[3] + own[1];
    own[8] = own[4] + own[5] - key;
    auto joined = [&](int from, int apart) {
        return own[from] + __shfl_xor_sync(~0u, own[from], apart) - key;
    };
    own[9] = joined(8, 1);
    own[10] = joined(8, 4);
    own[11] = joined(9, 4);
    own[12] = joined(11, 2);
    own[13] = joined(11, 8);
    own[14] = joined(12, 8);
    return keys;
}

template <int COUNT, bool GUARDED>
__device__ __forceinline__ void slide(const Part &part, const uint32_t *window, int x, const uint32_t *keys,
                                      uint32_t *lowest) {
    uint32_t sums[COUNT][4] = {};
#pragma unroll
    for (int word = 0; word < PART_WORDS; word++) {
        uint32_t rows[PART + SLIDE];
#pragma unroll
        for (int y = 0; y < PART + COUNT - 1; y += 4)
            *reinterpret_cast<uint4 *>(rows + y) =
                *reinterpret_cast<const uint4 *>(window + column_at(x + 4 * word) + y);
#pragma unroll
        for (int y = 0; y < PART; y++) {
            const uint32_t mask = !GUARDED ? ~0u : y < part.height ? part.mask(word) : 0;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                uint32_t &sum = sums[i][y / 8 * 2 + word / 2];
                sum = sad4(part.words[word][y], rows[y + i] & mask, sum);
            }
        }
    }
    // Two at a time, as a minimum of three numbers is one instruction.
#pragma unroll
    for (int i = 0; i < COUNT; i += 2) {
        const Keys one = keys_of(part, sums[i], keys[i]);
        const Keys other = i + 1 < COUNT ? keys_of(part, sums[i + 1], keys[i + 1]) : one;
#pragma unroll
        for (int k = 0; k < OWN; k++)
            lowest[k] = min(min(one.own[k], other.own[k]), lowest[k]);
    }
}

template <bool GUARDED>
__device__ __forceinline__ void slide_band(const Part &part, const uint32_t *window, int x,
                                           const uint32_t *keys, int count, uint32_t *lowest) {
    int y = 0;
#pragma unroll 1
    for (; count - y > (GUARDED ? 0 : LAST_SLIDE); y += SLIDE)
        slide<SLIDE, GUARDED>(part, window + y, x, keys + y, lowest);
    if (y < count)
        slide<LAST_SLIDE, false>(part, window + y, x, keys + y, lowest);
}

// The best of one partition's keys, which are for the values of dx from `first_dx` on and include their cost.
__device__ uint64_t best_rank(const uint32_t found[SLOTS][KEY_PLACES], int place, int first_dx,
                              uint64_t best) {
    uint32_t lowest = ~0u, ties = 0;
#pragma unroll
    for (int i = 0; i < SLOTS; i++)
        lowest = min(lowest, found[i][place]);
#pragma unroll
    for (int i = 0; i < SLOTS; i++)
        ties |= (found[i][place] <= (lowest | 255)) << i;
    for (; ties; ties &= ties - 1) {
        const int i = __ffs(ties) - 1;
        const uint64_t rank = candidate_rank(lowest >> 8, first_dx + i, dy_of_key(found[i][place]));
        best = rank < best ? rank : best;
    }
    return best;
}

} // namespace

extern "C" __global__ void __launch_bounds__(TREE_THREADS, 2)
    guided_trees(const guided_plan *__restrict__ plans) {
    __shared__ __align__(16) uint32_t window[COLUMNS * COLUMN_WORDS + COLUMNS / 4];
    __shared__ uint32_t keys[3 * SLIDE];
    __shared__ uint32_t found[SLOTS][KEY_PLACES];
    const guided_plan *plan = plans + blockIdx.z;
    if (plan->block != TREE_SIDE || int(blockIdx.x) >= plan->cols * plan->rows)
        return;
    const luma_pair luma = plan->luma;
    const int col = blockIdx.x % plan->cols, row = blockIdx.x / plan->cols, lambda = plan->lambda;
    const int range = is_in_region(plan, col, row) ? plan->range : -1;
    const vector predictor = predictor_of(plan, blockIdx.x), centre = window_centre(predictor);
    const int lane = threadIdx.x % PARTS, x = lane % 4 * PART, y = lane / 4 * PART;
    const int left = col * TREE_SIDE, top = row * TREE_SIDE;
    const bool guarded = (min(TREE_SIDE, luma.width - left) | min(TREE_SIDE, luma.height - top)) % 8;

    Part part;
    part.width = luma.width - left - x;
    part.height = luma.height - top - y;
#pragma unroll
    for (int k = 0; k < 4; k++)
        part.scales[k] = k % 2 * 8 < part.width && k / 2 * 8 < part.height ? 1024 : 0;
    const uint8_t *pixels = luma.pixels[FORWARD] + (top + y) * luma.pitch + left + x;
    if (part.width >= PART) {
#pragma unroll
        for (int i = 0; i < PART; i++) {
            const uint4 four =
                i < part.height ? __ldg(reinterpret_cast<const uint4 *>(pixels + i * luma.pitch)) : uint4{};
            part.words[0][i] = four.x, part.words[1][i] = four.y, part.words[2][i] = four.z,
            part.words[3][i] = four.w;
        }
    } else {
#pragma unroll
        for (int i = 0; i < PART * PART_WORDS; i++) {
            const int word = i % PART_WORDS, line = i / PART_WORDS;
            const uint32_t *from = reinterpret_cast<const uint32_t *>(pixels + line * luma.pitch) + word;
            part.words[word][line] =
                4 * word < part.width && line < part.height ? __ldg(from) & part.mask(word) : 0;
        }
    }
    const int slot = threadIdx.x / PARTS;
    const Partition collected = partition_at(min(int(threadIdx.x), PARTITIONS - 1));
    uint64_t best = UINT64_MAX;

    for (int first_dy = -range; first_dy <= range; first_dy += BAND) {
        for (int first_dx = -range; first_dx <= range; first_dx += BAND) {
            const int count = min(BAND, range - first_dy + 1);
            __syncthreads();
            const int first_x = left + centre.dx / QUARTERS + first_dx;
            stage_window(window, luma, first_x & ~3, top + centre.dy / QUARTERS + first_dy);
            if (threadIdx.x < 3 * SLIDE)
                keys[threadIdx.x] = int(threadIdx.x) < count
                                        ? guided_dy_key(first_dy + threadIdx.x, predictor, lambda)
                                        : NO_CANDIDATE;
            __syncthreads();
            const int across = min(BAND, range - first_dx + 1);
#pragma unroll 1
            for (int turn = 0; turn < across; turn += SLOTS) {
                uint32_t lowest[OWN];
#pragma unroll
                for (int k = 0; k < OWN; k++)
                    lowest[k] = ~0u;
                // Both halves of a warp go together, or the shuffles would split it.
                const bool is_busy = turn + slot / 2 * 2 < across;
                const int column = first_x % 4u + x + min(turn + slot, across - 1);
                if (is_busy && guarded)
                    slide_band<true>(part, window + y, column, keys, count, lowest);
                else if (is_busy)
                    slide_band<false>(part, window + y, column, keys, count, lowest);
                const uint32_t rate = 256 * rate_along(first_dx + turn + slot, predictor.dx, lambda);
                __syncthreads();
#pragma unroll
                for (int k = 0; k < OWN; k++)
                    if (k < 9 || !(lane & LATER_PARTS >> 4 * max(k - 9, 0)))
                        found[slot][place_of({k, lane})] =
                            turn + slot < across ? lowest[k] + rate : NO_CANDIDATE;
                __syncthreads();
                best = best_rank(found, place_of(collected), first_dx + turn, best);
            }
        }
    }
    const int own = collected.own;
    if (threadIdx.x < PARTITIONS)
        store_rank(plan, shape_of(own), left + collected.part % 4 * PART + (own < 4 ? own % 2 : own == 7) * 8,
                   top + collected.part / 4 * PART + (own < 4 ? own / 2 : own == 5) * 8, predictor, best);
}
