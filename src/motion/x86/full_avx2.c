/* Full search with AVX2. A register holds 32 pixels of a row, so one vpsadbw tries a vector on a strip of
 * neighbouring blocks. Eight values of dy share each load of the reference. */
#include "motion/full.h"
#include "options/options.h"

#include <immintrin.h>
#include <stdalign.h>

enum {
    STRIP = 32,
    GROUP = 8, /* pixels that vpsadbw sums into one 64-bit lane */
    SLIDE = 8,
    WINDOW = STRIP + 2 * FULL_MAX_RANGE,
};

struct strip {
    alignas(64) uint8_t window[WINDOW][WINDOW];
    __m256i rows[STRIP];                   /* masked */
    __m256i mask;                          /* the pixels that count */
    int64_t ranks[2 * FULL_MAX_RANGE + 1]; /* the dy_key() of each dy */
    int height, range, lambda;
};

/* Leaves a block's sum in the low half of its first lane. */
RULE __m256i sum_lanes(__m256i sums, int block) {
    if (block >= 16)
        sums = _mm256_add_epi32(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
    if (block == 32)
        sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(sums, sums, 1));
    return sums;
}

/* Folds SAD x 256 + rank, for `count` values of dy, into `lowest`. */
RULE __m256i slide(const struct strip *strip, const uint8_t *window, const int64_t *ranks, int block,
                   int height, bool masked, int count, __m256i lowest) {
    __m256i sums[SLIDE] = {{0}};
#pragma GCC unroll 40
    for (int y = 0; y < height + count - 1; y++) {
        __m256i row = _mm256_loadu_si256((const __m256i_u *)(window + (ptrdiff_t)y * WINDOW));
        if (masked)
            row = _mm256_and_si256(row, strip->mask);
#pragma GCC unroll 8
        for (int i = 0; i < count; i++) {
            if (y - i < 0 || y - i >= height)
                continue;
            sums[i] = _mm256_add_epi32(sums[i], _mm256_sad_epu8(row, strip->rows[y - i]));
            /* Keeps the additions in order; regrouped, they spill to memory. */
            __asm__("" : "+x"(sums[i]));
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        __m256i key = _mm256_slli_epi32(sum_lanes(sums[i], block), 8);
        lowest = _mm256_min_epu32(lowest, _mm256_add_epi32(key, _mm256_set1_epi64x(ranks[i])));
    }
    return lowest;
}

/* `best` has an entry for each lane; a block's result is in its first. */
RULE void search_strip(const struct strip *strip, int block, bool masked, struct candidate *best) {
    int span = 2 * strip->range + 1;
    for (int x = 0; x < span; x++) {
        __m256i lowest = _mm256_set1_epi32(-1);
        int y = 0;
        if (strip->height == block) {
            for (; y + SLIDE <= span; y += SLIDE)
                lowest =
                    slide(strip, &strip->window[y][x], &strip->ranks[y], block, block, masked, SLIDE, lowest);
            for (; y < span; y++)
                lowest =
                    slide(strip, &strip->window[y][x], &strip->ranks[y], block, block, masked, 1, lowest);
        }
        for (; y < span; y++)
            lowest =
                slide(strip, &strip->window[y][x], &strip->ranks[y], block, strip->height, true, 1, lowest);

        uint64_t keys[STRIP / GROUP];
        _mm256_storeu_si256((__m256i_u *)keys, lowest);
        for (int lane = 0; lane < STRIP / GROUP; lane += divide_up(block, GROUP))
            candidate_offer_key(&best[lane], (uint32_t)keys[lane], x - strip->range, strip->lambda);
    }
}

static void search_strip_of(const struct strip *strip, int block, bool masked, struct candidate *best) {
    if (block == 4)
        search_strip(strip, 4, true, best);
    else if (block == 8)
        masked ? search_strip(strip, 8, true, best) : search_strip(strip, 8, false, best);
    else if (block == 16)
        masked ? search_strip(strip, 16, true, best) : search_strip(strip, 16, false, best);
    else
        masked ? search_strip(strip, 32, true, best) : search_strip(strip, 32, false, best);
}

/* Takes the first `width` pixels. Blocks of 4 share a lane, so only those at `offset` in theirs are kept. */
static void load_blocks(struct strip *strip, const struct plane *current, int left, int top, int width,
                        int block, int offset) {
    uint8_t mask[STRIP];
    for (int x = 0; x < STRIP; x++)
        mask[x] = x < width && (block >= GROUP || (x & 4) == offset) ? 0xff : 0;
    strip->mask = _mm256_loadu_si256((const __m256i_u *)mask);
    plane_copy(current, left, top, STRIP, strip->height, (uint8_t *)strip->rows, STRIP);
    for (int y = 0; y < strip->height; y++)
        strip->rows[y] = _mm256_and_si256(strip->rows[y], strip->mask);
}

void full_search_avx2_from(int first, const struct full_search *search) {
    const struct plane *current = search->current;
    const int block = search->block;
    const int range = search->range;
    struct strip strip = {.range = range, .lambda = search->lambda};
    for (int dy = -range; dy <= range; dy++)
        strip.ranks[dy + range] = dy_key(dy, search->lambda);
    int cols = divide_up(current->width, block);
    for (int top = 0; top < current->height; top += block) {
        strip.height = min_int(block, current->height - top);
        for (int left = first; left < current->width; left += STRIP) {
            int width = min_int(STRIP, current->width - left);
            plane_copy(search->reference, left - range, top - range, STRIP + 2 * range,
                       strip.height + 2 * range, strip.window[0], WINDOW);
            for (int offset = 0; offset < GROUP; offset += block) {
                struct candidate best[STRIP / GROUP];
                for (size_t lane = 0; lane < COUNT_OF(best); lane++)
                    best[lane] = (struct candidate){.cost = UINT32_MAX};
                load_blocks(&strip, current, left, top, width, block, offset);
                search_strip_of(&strip, block, width % block != 0, best);
                for (int x = offset; x < width; x += max_int(block, GROUP))
                    candidate_store(best[x / GROUP], search, top / block * cols + (left + x) / block);
            }
        }
    }
}

void full_search_avx2(const struct full_search *search) {
    full_search_avx2_from(0, search);
}
