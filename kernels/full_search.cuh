// Exhaustive whole-pixel search. One launch serves frames of any sizes and ranges with one block size.
//
// A thread block owns a tile: 32 rows of pixels, and as many blocks across as shared memory allows.
//
//        window, from the reference                 in shared memory, by columns
//     +------------------------------+        x:   0      1      2    ...
//     |   range                      |    row 0   [0123] [1234] [2345]    a word is four pixels of a row,
//     |      +----+----+----+        |    row 1   [0123] [1234] [2345]    and there is a column for every x,
//     |      |    |tile|    |        |    ...                             so no load is ever misaligned
//     |      +----+----+----+        |
//     +------------------------------+
//
// A thread owns a strip: one block at one dx. It loads a column of the block and a column of the window into
// registers, four rows to a load, and slides one along the other for up to 33 values of dy, each with a sum
// in a register. That is 528 SAD instructions for 16 loads, and no index arithmetic. Strips that would leave
// most of a last warp idle are cut into pieces of dy, which fill it.
//
// Banks: a 16-byte load serves eight lanes at once. They have consecutive dx, so they read consecutive
// columns, which lie an odd number of 16-byte groups apart and so in different banks. They read the same
// address of the tile, which is a broadcast. Only lanes that straddle two blocks can conflict.
//
// Edges: coordinates are clamped while the window is staged, which repeats the reference's edge. A warp
// that holds a partial block runs a guarded copy of the loop, which masks the pixels outside the frame.
#pragma once

#include "clamped_word.cuh"
#include "full_search.h"
#include "motion/rules/portable.h"
#include "sad.cuh"

namespace {

constexpr int THREADS = FULL_SEARCH_THREADS;
constexpr int TILE_STRIDE = FULL_SEARCH_TILE_STRIDE;
constexpr int WINDOW_STRIDE = FULL_SEARCH_WINDOW_STRIDE;
constexpr int BAND = FULL_SEARCH_BAND;
// A piece tries one more dy than this, so that four cover a band.
constexpr int PIECE = 8;
// With more left over, whole strips waste less than pieces do.
constexpr int MAX_STRIPS_IN_PIECES = 20;
// The rank of a dy beyond the range, which the last piece may reach. It outweighs any SAD.
constexpr uint32_t NO_CANDIDATE = 1u << 31;
constexpr int MAX_RANGE = 64;
constexpr int SPAN = 2 * MAX_RANGE + 1;
static_assert(MAX_STRIPS_IN_PIECES * BAND / PIECE <= THREADS);
static_assert(SPAN + PIECE - 1 <= FULL_SEARCH_RANK_WORDS);

// A candidate as one number, ordered by cost and then by the tie rule.
template <int BLOCK> struct KeyOf { using Type = uint32_t; };
template <> struct KeyOf<32> { using Type = unsigned long long; };

template <class Key> __device__ Key make_key(uint32_t cost, int dx, int dy) {
    // The zero vector costs less than this, so a candidate that is cut down to it still loses.
    if (sizeof(Key) == 4)
        cost = min(cost, 65535u);
    return Key(cost) * 65536 + ((abs(dx) + abs(dy)) * SPAN + dy + MAX_RANGE) * 2 + (dx > 0);
}

__device__ short2 key_vector(uint32_t key) {
    int order = (key & 0xffff) / 2;
    int dy = order % SPAN - MAX_RANGE;
    int length = order / SPAN - abs(dy);
    return make_short2(4 * (key & 1 ? length : -length), 4 * dy);
}

// Division by a number that is fixed for the tile. Exact while dividend x divisor < 2^22 and the
// quotient < 2^10, which holds for any tile that fits in shared memory.
struct Divisor {
    uint32_t reciprocal;
    __device__ explicit Divisor(int divisor) : reciprocal(((1u << 22) - 1) / divisor + 1) {}
    __device__ int quotient(int dividend) const {
        return dividend * reciprocal >> 22;
    }
};

// Copies a rectangle to shared memory by columns: one for each word, or with SHIFTS = 4 one for each pixel.
template <int SHIFTS, int STRIDE>
__device__ void stage(uint32_t *columns, const full_search_job &job, uint64_t plane, int x, int y, int words,
                      int rows) {
    // Eight lanes cover two words by four groups of rows, which spreads the window's stores over all banks.
    for (int word = threadIdx.x / 8 * 2 + threadIdx.x % 2; word < words; word += THREADS / 4) {
        const uint8_t *pixels = reinterpret_cast<const uint8_t *>(plane);
        ClampedWord left(pixels, x + 4 * word, job.width), right(pixels, x + 4 * word + 4, job.width);
        const uint32_t selectors = (right.selector + 0x4444) * 0x10000 + left.selector;
#pragma unroll 2
        for (int row = threadIdx.x / 2 % 4 * 4; row < rows; row += 16) {
            uint32_t low[4], high[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                uint32_t clamped = max(min(y + row + i, job.height - 1), 0);
                low[i] = left.load(clamped, job.pitch);
                high[i] = SHIFTS > 1 ? right.load(clamped, job.pitch) : 0;
            }
#pragma unroll
            for (int shift = 0; shift < SHIFTS; shift++) {
                auto shifted = [&](int i) { return pick_bytes(low[i], high[i], selectors >> 4 * shift); };
                *reinterpret_cast<uint4 *>(columns + (word * SHIFTS + shift) * STRIDE + row) =
                    make_uint4(shifted(0), shifted(1), shifted(2), shifted(3));
            }
        }
    }
}

template <int COUNT> struct Column {
    uint32_t rows[(COUNT + 3) / 4 * 4];
    __device__ __forceinline__ explicit Column(const uint32_t *from, uint32_t mask = ~0u) {
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            uint4 four = *reinterpret_cast<const uint4 *>(from + i);
            rows[i] = four.x & mask, rows[i + 1] = four.y & mask;
            rows[i + 2] = four.z & mask, rows[i + 3] = four.w & mask;
        }
    }
};

// One block at one dx. `width` and `height` count its pixels inside the frame.
struct Strip {
    const uint32_t *block, *window, *ranks;
    int width, height;
};

// Returns the least SAD x 256 + rank among COUNT values of dy.
template <int BLOCK, bool GUARDED, int COUNT> __device__ __forceinline__ uint32_t slide(const Strip &strip) {
    constexpr int ROWS = BLOCK < 16 ? BLOCK : 16;
    // Unrolled, a block of 16 outgrows the instruction cache, which costs an eighth of the speed.
    constexpr int UNROLL = GUARDED || BLOCK > 8 ? 1 : BLOCK / 4;
    uint32_t sums[COUNT] = {};
#pragma unroll UNROLL
    for (int x = 0; x < (GUARDED ? strip.width : BLOCK); x += 4) {
        uint32_t mask = GUARDED && strip.width - x < 4 ? ~(~0u << 8 * (strip.width - x)) : ~0u;
#pragma unroll
        for (int top = 0; top < BLOCK; top += ROWS) {
            Column<ROWS> block(strip.block + x / 4 * TILE_STRIDE + top, mask);
            Column<ROWS + COUNT - 1> window(strip.window + x * WINDOW_STRIDE + top, mask);
#pragma unroll
            for (int y = 0; y < ROWS; y++) {
                if (GUARDED && top + y >= strip.height)
                    break;
#pragma unroll
                for (int i = 0; i < COUNT; i++)
                    sums[i] = sad4(block.rows[y], window.rows[y + i], sums[i]);
            }
        }
    }
    Column<COUNT> ranks(strip.ranks);
    uint32_t lowest = ~0u;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        lowest = min(lowest, sums[i] * 256 + ranks.rows[i]);
    return lowest;
}

template <int COUNT> struct Count { static constexpr int VALUE = COUNT; };

// Calls `run` with the number of dy in a band as a constant. All dy together are odd, so the last band has
// one of 17 lengths, and no candidate is wasted.
template <int COUNT = BAND + 1, class Run> __device__ __forceinline__ void with_count(int count, Run run) {
    if (count == COUNT)
        run(Count<COUNT>());
    else if constexpr (COUNT > 1)
        with_count<(COUNT < BAND ? COUNT - 2 : COUNT - 1)>(count, run);
}

__device__ const full_search_job &find_job(const full_search_batch &batch) {
    int index = 0;
#pragma unroll
    for (int step = FULL_SEARCH_MAX_JOBS / 2; step; step /= 2)
        if (index + step < batch.count && batch.jobs[index + step].first_tile <= blockIdx.x)
            index += step;
    return batch.jobs[index];
}

template <int BLOCK> __device__ __forceinline__ void search_tile(const full_search_batch &batch) {
    using Key = typename KeyOf<BLOCK>::Type;
    const full_search_job job = find_job(batch);
    const int range = job.range, span = 2 * range + 1;
    const int tile = blockIdx.x - job.first_tile;
    const int left = tile % job.tiles_across * job.tile_cols * BLOCK;
    const int top = tile / job.tiles_across * FULL_SEARCH_TILE_HEIGHT;
    const int cols = min(int(job.tile_cols), (job.width - left + BLOCK - 1) / BLOCK);
    const int rows = min(FULL_SEARCH_TILE_HEIGHT / BLOCK, (job.height - top + BLOCK - 1) / BLOCK);
    const int margin = (range + 3) & ~3;
    const int window_words = (cols * BLOCK + margin + range) / 4;

    extern __shared__ uint4 shared[];
    uint32_t *ranks = reinterpret_cast<uint32_t *>(shared);
    uint32_t *blocks = ranks + FULL_SEARCH_RANK_WORDS;
    uint32_t *window = blocks + cols * BLOCK / 4 * TILE_STRIDE;
    Key *best = reinterpret_cast<Key *>(window + window_words * 4 * WINDOW_STRIDE);

    for (int i = threadIdx.x; i < span + PIECE - 1; i += THREADS)
        ranks[i] = i < span ? dy_key(i - range, job.lambda) : NO_CANDIDATE;
    for (int i = threadIdx.x; i < cols * rows; i += THREADS)
        best[i] = ~Key(0);
    stage<1, TILE_STRIDE>(blocks, job, job.current, left, top, cols * BLOCK / 4, rows * BLOCK);

    const Divisor by_span(span), by_cols(cols);
    const int strips = cols * rows * span;
    for (int done = 0, count; done < span; done += count) {
        count = span - done <= BAND + 1 ? span - done : BAND;
        // This is whole groups of four rows, so it also holds the one row that a piece takes from the next
        // band.
        stage<4, WINDOW_STRIDE>(window, job, job.reference, left - margin, top - range + done, window_words,
                                rows * BLOCK + count - 1);
        __syncthreads();
        auto search = [&](int index, int first_dy, auto dy_count) {
            constexpr int COUNT = decltype(dy_count)::VALUE;
            int block = by_span.quotient(index), dx = index - block * span - range;
            int row = by_cols.quotient(block), x = (block - row * cols) * BLOCK, y = row * BLOCK;
            Strip strip = {blocks + x / 4 * TILE_STRIDE + y,
                           window + (margin + x + dx) * WINDOW_STRIDE + y + first_dy, ranks + done + first_dy,
                           min(BLOCK, job.width - left - x), min(BLOCK, job.height - top - y)};
            uint32_t lowest = __any_sync(__activemask(), strip.width + strip.height < 2 * BLOCK)
                                  ? slide<BLOCK, true, COUNT>(strip)
                                  : slide<BLOCK, false, COUNT>(strip);
            atomicMin(&best[block],
                      make_key<Key>((lowest >> 8) + job.lambda * abs(dx), dx, dy_of_key(lowest)));
        };
        const int rest = strips % 32 <= MAX_STRIPS_IN_PIECES && count > PIECE + 1 ? strips % 32 : 0;
        with_count(count, [&](auto dy_count) {
#pragma unroll 1
            for (int i = threadIdx.x; i < strips - rest; i += THREADS)
                search(i, 0, dy_count);
        });
        // The last warps go first, as they had the fewest strips.
        const int piece_index = threadIdx.x ^ (THREADS - 32);
        if (piece_index < rest * ((count + PIECE - 2) / PIECE)) {
            int piece = Divisor(rest).quotient(piece_index);
            search(strips - rest + piece_index - piece * rest, piece * PIECE, Count<PIECE + 1>());
        }
        __syncthreads();
    }

    const int frame_cols = (job.width + BLOCK - 1) / BLOCK;
    for (int i = threadIdx.x; i < cols * rows; i += THREADS) {
        int row = by_cols.quotient(i);
        int index = (top / BLOCK + row) * frame_cols + left / BLOCK + i - row * cols;
        const short2 found = key_vector(uint32_t(best[i]));
        reinterpret_cast<short2 *>(job.vectors)[index] = found;
        reinterpret_cast<uint32_t *>(job.sad)[index] =
            uint32_t(best[i] >> 16) - job.lambda * (abs(found.x) + abs(found.y)) / QUARTERS;
    }
}

} // namespace

#define FULL_SEARCH_KERNEL(BLOCK)                                                                            \
    extern "C" __global__ void __launch_bounds__(THREADS, 4)                                                 \
        full_search_##BLOCK(const __grid_constant__ full_search_batch batch) {                               \
        search_tile<BLOCK>(batch);                                                                           \
    }
