/* What the host passes to the full-search kernels, and how it cuts a frame into tiles. Read as both C and
 * CUDA C++. */
#pragma once

#include "base/integer.h"

#include <stdint.h>

enum {
    /* As many jobs as fit in the 4 KiB of a kernel's arguments. */
    FULL_SEARCH_MAX_JOBS = 64,
    /* Four thread blocks of four warps fill a multiprocessor's shared memory and registers on Hopper. */
    FULL_SEARCH_THREADS = 128,
    FULL_SEARCH_SHARED_BYTES = 48 * 1024,
    /* A tile is this many pixels high, and its window holds this many values of dy, or one more. */
    FULL_SEARCH_TILE_HEIGHT = 32,
    FULL_SEARCH_BAND = 32,
    /* Words from one column in shared memory to the next: an odd number of 16-byte groups. */
    FULL_SEARCH_TILE_STRIDE = FULL_SEARCH_TILE_HEIGHT + 4,
    FULL_SEARCH_WINDOW_STRIDE = FULL_SEARCH_TILE_HEIGHT + FULL_SEARCH_BAND + 4,
    /* Words that hold the dy_key() of each dy, its rank. */
    FULL_SEARCH_RANK_WORDS = 136,
};

struct full_search_job {
    uint64_t current, reference; /* rows are filled to a whole word with their last pixel */
    uint64_t vectors, sad;
    uint32_t pitch;
    uint32_t first_tile; /* the thread block that starts this job */
    uint16_t width, height, range, lambda;
    uint16_t tile_cols, tiles_across;
};

struct full_search_batch {
    struct full_search_job jobs[FULL_SEARCH_MAX_JOBS];
    int32_t count;
};

/* Mirrors the layout in search_tile(). */
static inline int full_search_shared_bytes(int tile_cols, int block, int range) {
    int width = tile_cols * block;
    int window_columns = (width + divide_up(range, 4) * 4 + range) / 4 * 4;
    int key_words = tile_cols * (FULL_SEARCH_TILE_HEIGHT / block) * (block == 32 ? 2 : 1);
    return 4 * (FULL_SEARCH_RANK_WORDS + width / 4 * FULL_SEARCH_TILE_STRIDE +
                window_columns * FULL_SEARCH_WINDOW_STRIDE + key_words);
}

/* The widest tile that fits, narrowed so that the frame's tiles are of about one width. */
static inline int full_search_tile_cols(int cols, int block, int range) {
    int widest = 1;
    while (full_search_shared_bytes(widest + 1, block, range) <= FULL_SEARCH_SHARED_BYTES)
        widest++;
    return divide_up(cols, divide_up(cols, widest));
}
