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
// A thread owns one block and one dx at a time. It loads a column of the block and a column of the window
// into registers, four rows to a load, and slides one along the other for up to 17 values of dy, each with
// a sum in a register. That is 272 SAD instructions for 12 loads, and no index arithmetic.
//
// Banks: a 16-byte load serves eight lanes at once. They have consecutive dx, so they read consecutive
// columns, which lie an odd number of 16-byte groups apart and so in different banks. They read the same
// address of the tile, which is a broadcast.
//
// Edges: coordinates are clamped while the window is staged, which repeats the reference's edge. A warp
// that holds a partial block runs a guarded copy of the loop, which masks the pixels outside the frame.
#include "full_search.h"
#include "sad.cuh"

namespace {

constexpr int THREADS = FULL_SEARCH_THREADS;
constexpr int TILE_STRIDE = FULL_SEARCH_TILE_STRIDE;
constexpr int WINDOW_STRIDE = FULL_SEARCH_WINDOW_STRIDE;
// Values of dy in one slide. More would not fit the registers of four thread blocks.
constexpr int SLIDE = 16;
constexpr int MAX_RANGE = 64;
constexpr int SPAN = 2 * MAX_RANGE + 1;

// A candidate as one number, ordered by SAD and then by the tie rule.
template <int BLOCK> struct KeyOf { using Type = uint32_t; };
template <> struct KeyOf<32> { using Type = unsigned long long; };

template <class Key> __device__ Key make_key(uint32_t sad, int dx, int dy) {
    return Key(sad) * 65536 + ((abs(dx) + abs(dy)) * SPAN + dy + MAX_RANGE) * 2 + (dx > 0);
}

__device__ short2 key_vector(uint32_t key) {
    int order = (key & 0xffff) / 2;
    int dy = order % SPAN - MAX_RANGE;
    int length = order / SPAN - abs(dy);
    return make_short2(4 * (key & 1 ? length : -length), 4 * dy);
}

// For one dx, the tie rule puts dy in the order 0, -1, 1, -2, 2 ...
__device__ uint32_t rank_of(int dy) {
    return 2 * abs(dy) - (dy < 0);
}

__device__ int dy_of(uint32_t rank) {
    return rank & 1 ? ~int(rank >> 1) : int(rank >> 1);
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

// Where the word of pixels x to x + 3 comes from, for any x that is a multiple of four.
struct ClampedWord {
    uint32_t offset, selector;
    __device__ ClampedWord(int x, int width) {
        offset = min(max(x, 0), (width - 1) & ~3);
        selector = x < 0 ? 0x0000 : x >= width ? 0x3333 : 0x3210;
    }
    __device__ uint32_t load(const uint8_t *plane, uint32_t row_offset) const {
        return __byte_perm(__ldg(reinterpret_cast<const uint32_t *>(plane + (row_offset + offset))), 0,
                           selector);
    }
};

// Copies a rectangle to shared memory by columns: one for each word, or with SHIFTS = 4 one for each pixel.
template <int SHIFTS, int STRIDE>
__device__ void stage(uint32_t *columns, const full_search_job &job, uint64_t address, int x, int y,
                      int words, int rows) {
    const uint8_t *plane = reinterpret_cast<const uint8_t *>(address);
    // Eight lanes cover two words by four groups of rows, which spreads the window's stores over all banks.
    for (int word = threadIdx.x / 8 * 2 + threadIdx.x % 2; word < words; word += THREADS / 4) {
        ClampedWord left(x + 4 * word, job.width), right(x + 4 * word + 4, job.width);
#pragma unroll 2
        for (int row = threadIdx.x / 2 % 4 * 4; row < rows; row += 16) {
            uint32_t low[4], high[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                uint32_t row_offset = min(max(y + row + i, 0), job.height - 1) * job.pitch;
                low[i] = left.load(plane, row_offset);
                high[i] = SHIFTS > 1 ? right.load(plane, row_offset) : 0;
            }
#pragma unroll
            for (int shift = 0; shift < SHIFTS; shift++) {
                auto shifted = [&](int i) { return __funnelshift_r(low[i], high[i], 8 * shift); };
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
    constexpr int UNROLL = GUARDED || BLOCK > 16 ? 1 : BLOCK / 4;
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
    uint32_t least = ~0u;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        least = min(least, sums[i] * 256 + ranks.rows[i]);
    return least;
}

// The number of dy is odd, so the last slide has one of nine lengths, and no candidate is wasted.
template <int BLOCK, bool GUARDED, int COUNT = SLIDE + 1>
__device__ __forceinline__ uint32_t last_slide(const Strip &strip, int count) {
    if constexpr (COUNT > 1)
        if (count != COUNT)
            return last_slide<BLOCK, GUARDED, COUNT - 2>(strip, count);
    return slide<BLOCK, GUARDED, COUNT>(strip);
}

template <int BLOCK, bool GUARDED> __device__ __forceinline__ uint32_t search_strip(Strip strip, int count) {
    uint32_t least = ~0u;
#pragma unroll 1
    for (; count == SLIDE || count > SLIDE + 1; count -= SLIDE, strip.window += SLIDE, strip.ranks += SLIDE)
        least = min(least, slide<BLOCK, GUARDED, SLIDE>(strip));
    return count ? min(least, last_slide<BLOCK, GUARDED>(strip, count)) : least;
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

    for (int i = threadIdx.x; i < span; i += THREADS)
        ranks[i] = rank_of(i - range);
    for (int i = threadIdx.x; i < cols * rows; i += THREADS)
        best[i] = ~Key(0);
    stage<1, TILE_STRIDE>(blocks, job, job.current, left, top, cols * BLOCK / 4, rows * BLOCK);

    const Divisor by_span(span), by_cols(cols);
    // The strips seldom divide evenly. Rotating the warps spreads the extra one over the schedulers.
    const int first_strip = (threadIdx.x + blockIdx.x * 32) % THREADS;
    for (int done = 0, count; done < span; done += count) {
        count = span - done <= FULL_SEARCH_BAND + 1 ? span - done : FULL_SEARCH_BAND;
        stage<4, WINDOW_STRIDE>(window, job, job.reference, left - margin, top - range + done, window_words,
                                rows * BLOCK + count - 1);
        __syncthreads();
#pragma unroll 1
        for (int i = first_strip; i < cols * rows * span; i += THREADS) {
            int block = by_span.quotient(i), dx = i - block * span - range;
            int row = by_cols.quotient(block), x = (block - row * cols) * BLOCK, y = row * BLOCK;
            Strip strip = {blocks + x / 4 * TILE_STRIDE + y, window + (margin + x + dx) * WINDOW_STRIDE + y,
                           ranks + done, min(BLOCK, job.width - left - x), min(BLOCK, job.height - top - y)};
            uint32_t least = __any_sync(__activemask(), strip.width + strip.height < 2 * BLOCK)
                                 ? search_strip<BLOCK, true>(strip, count)
                                 : search_strip<BLOCK, false>(strip, count);
            atomicMin(&best[block], make_key<Key>(least >> 8, dx, dy_of(least & 255)));
        }
        __syncthreads();
    }

    const int frame_cols = (job.width + BLOCK - 1) / BLOCK;
    for (int i = threadIdx.x; i < cols * rows; i += THREADS) {
        int row = by_cols.quotient(i);
        int index = (top / BLOCK + row) * frame_cols + left / BLOCK + i - row * cols;
        reinterpret_cast<short2 *>(job.vectors)[index] = key_vector(uint32_t(best[i]));
        reinterpret_cast<uint32_t *>(job.sad)[index] = uint32_t(best[i] >> 16);
    }
}

} // namespace

#define FULL_SEARCH_KERNEL(BLOCK)                                                                            \
    extern "C" __global__ void __launch_bounds__(THREADS, 4)                                                 \
        full_search_##BLOCK(const __grid_constant__ full_search_batch batch) {                               \
        search_tile<BLOCK>(batch);                                                                           \
    }

FULL_SEARCH_KERNEL(4)
FULL_SEARCH_KERNEL(8)
FULL_SEARCH_KERNEL(16)
FULL_SEARCH_KERNEL(32)
