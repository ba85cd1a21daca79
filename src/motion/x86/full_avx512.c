/* Full search with AVX-512. A register holds a row of a strip of eight columns, each 8 pixels wide. One
 * vdbpsadbw tries four pixels of each column at four values of dx, which is twice the work of a vpsadbw.
 * Eight or nine values of dy share each load of the reference. */
#include "motion/full.h"
#include "options/options.h"

#include <immintrin.h>
#include <stdalign.h>

enum {
    STRIP = 64,
    COLUMN = 8,
    DX_AT_ONCE = 4,
    MAX_BLOCK = 32,
    SLIDE = 8,
    /* The last group of dx reads past the range. */
    OVERRUN = 8,
    WINDOW = 2 * STRIP + 2 * FULL_MAX_RANGE,
    IN_ORDER = _MM_SHUFFLE(3, 2, 1, 0),
};

struct strip {
    alignas(64) uint8_t window[MAX_BLOCK + 2 * FULL_MAX_RANGE][WINDOW];
    __m512i halves[2][MAX_BLOCK];          /* the left or right four pixels of each column, twice over */
    int32_t ranks[2 * FULL_MAX_RANGE + 1]; /* the dy_key() of each dy */
    int height, range, lambda;
};

/* The least SAD x 256 + rank at each dx. A 128-bit lane has two columns, and so two blocks of 8; a larger
 * block is in `even` alone. */
struct lowest {
    __m512i even, odd;
};

RULE __m512i lower(__m512i lowest, __m512i sad, int32_t rank) {
    return _mm512_min_epu32(lowest, _mm512_add_epi32(_mm512_slli_epi32(sad, 8), _mm512_set1_epi32(rank)));
}

/* A column's sum always fits 16 bits. */
RULE void fold(struct lowest *lowest, __m512i sums, int block, int32_t rank) {
    __m512i even = _mm512_unpacklo_epi16(sums, _mm512_setzero_si512());
    __m512i odd = _mm512_unpackhi_epi16(sums, _mm512_setzero_si512());
    if (block == COLUMN)
        lowest->odd = lower(lowest->odd, odd, rank);
    else
        even = _mm512_add_epi32(even, odd);
    if (block == MAX_BLOCK)
        even = _mm512_add_epi32(even, _mm512_shuffle_i32x4(even, even, _MM_SHUFFLE(2, 3, 0, 1)));
    lowest->even = lower(lowest->even, even, rank);
}

/* In assembly, as compilers otherwise regroup the additions and spill them to memory. */
RULE void add_differences(__m512i *sums, __m512i pixels, __m512i reference) {
    __m512i differences;
    __asm__ volatile("vdbpsadbw %4, %3, %2, %1\n\tvpaddw %1, %0, %0"
                     : "+v"(*sums), "=&v"(differences)
                     : "v"(pixels), "v"(reference), "i"(IN_ORDER));
}

RULE void add_rows(__m512i *sums, int count, const __m512i *rows, int height, const uint8_t *window) {
    /* Or the rows' loads are hoisted out of the callers' loops, into more registers than there are. */
    __asm__ volatile("" : "+r"(rows));
#pragma GCC unroll 24
    for (int y = 0; y < height + count - 1; y++) {
        __m512i reference = _mm512_loadu_si512(window + (ptrdiff_t)y * WINDOW);
#pragma GCC unroll 9
        for (int i = 0; i < count; i++)
            if (y - i >= 0 && y - i < height)
                add_differences(&sums[i], rows[y - i], reference);
    }
}

/* Tries `count` values of dy, `rows` rows of the blocks at a time. */
RULE void slide(const struct strip *strip, int x, int y, int block, int rows, int count,
                struct lowest *lowest) {
    __m512i sums[SLIDE + 1] = {{0}};
    for (int top = 0; top < strip->height; top += rows)
        for (int half = 0; half < 2; half++)
            add_rows(sums, count, &strip->halves[half][top], rows,
                     &strip->window[y + top][x + half * COLUMN / 2]);
#pragma GCC unroll 9
    for (int i = 0; i < count; i++)
        fold(lowest, sums[i], block, strip->ranks[y + i]);
}

RULE struct lowest search_dy(const struct strip *strip, int x, int block) {
    const int span = 2 * strip->range + 1;
    const int rows = min_int(block, 16);
    struct lowest lowest = {_mm512_set1_epi32(-1), _mm512_set1_epi32(-1)};
    if (span <= SLIDE) {
        for (int y = 0; y < span; y++)
            slide(strip, x, y, block, 1, 1, &lowest);
        return lowest;
    }
    if (strip->height != block) {
        for (int y = 0; y < span; y += SLIDE)
            slide(strip, x, min_int(y, span - SLIDE), block, 1, SLIDE, &lowest);
        return lowest;
    }
    /* The last slide may go back over some dy, which does no harm. */
    for (int y = 0; y < span - SLIDE - 1; y += SLIDE)
        slide(strip, x, y, block, rows, SLIDE, &lowest);
    slide(strip, x, span - SLIDE - 1, block, rows, SLIDE + 1, &lowest);
    return lowest;
}

/* `best` has an entry for each column; a block's result is in its first. */
RULE void search_strip(const struct strip *strip, int block, struct candidate *best) {
    const int span = 2 * strip->range + 1;
    for (int x = 0; x < span; x += DX_AT_ONCE) {
        struct lowest lowest = search_dy(strip, x, block);
        uint32_t keys[2][STRIP / COLUMN / 2][DX_AT_ONCE];
        _mm512_storeu_si512(keys[0], lowest.even);
        _mm512_storeu_si512(keys[1], lowest.odd);
        for (int column = 0; column < STRIP / COLUMN; column += block / COLUMN)
            for (int i = 0; i < min_int(DX_AT_ONCE, span - x); i++)
                candidate_offer_key(&best[column], keys[column % 2][column / 2][i], x + i - strip->range,
                                    strip->lambda);
    }
}

static void search_strip_of(const struct strip *strip, int block, struct candidate *best) {
    if (block == 8)
        search_strip(strip, 8, best);
    else if (block == 16)
        search_strip(strip, 16, best);
    else
        search_strip(strip, 32, best);
}

static void load_blocks(struct strip *strip, const struct plane *current, int left, int top) {
    plane_copy(current, left, top, STRIP, strip->height, (uint8_t *)strip->halves[0], STRIP);
    for (int y = 0; y < strip->height; y++) {
        strip->halves[1][y] = _mm512_shuffle_epi32(strip->halves[0][y], _MM_PERM_DDBB);
        strip->halves[0][y] = _mm512_shuffle_epi32(strip->halves[0][y], _MM_PERM_CCAA);
    }
}

void full_search_avx512(const struct full_search *search) {
    const struct plane *current = search->current;
    const int block = search->block;
    const int range = search->range;
    /* vdbpsadbw cannot mask pixels, so AVX2 takes the partial blocks at the right, and all blocks of 4. */
    const int whole = block < COLUMN ? 0 : current->width / block * block;
    if (whole < current->width)
        full_search_avx2_from(whole, search);

    struct strip strip = {.range = range, .lambda = search->lambda};
    for (int dy = -range; dy <= range; dy++)
        strip.ranks[dy + range] = dy_key(dy, search->lambda);
    int cols = divide_up(current->width, block);
    for (int top = 0; top < current->height; top += block) {
        strip.height = min_int(block, current->height - top);
        for (int left = 0; left < whole; left += STRIP) {
            plane_copy(search->reference, left - range, top - range, STRIP + 2 * range + OVERRUN,
                       strip.height + 2 * range, strip.window[0], WINDOW);
            load_blocks(&strip, current, left, top);
            struct candidate best[STRIP / COLUMN];
            for (size_t column = 0; column < COUNT_OF(best); column++)
                best[column] = (struct candidate){.cost = UINT32_MAX};
            search_strip_of(&strip, block, best);
            for (int x = 0; x < min_int(STRIP, whole - left); x += block)
                candidate_store(best[x / COLUMN], search, top / block * cols + (left + x) / block);
        }
    }
}
