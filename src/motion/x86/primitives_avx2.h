/* The primitives that the rules are written in, with AVX2. */
#pragma once

#include "motion/rules/block_sad.h"
#include "motion/x86/reals_avx2.h"

#include <immintrin.h>

RULE __m128i load_16(const void *from) {
    return _mm_loadu_si128((const __m128i_u *)from);
}

RULE int sum_of_halves(__m128i sums) {
    return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums)));
}

RULE int sum_of_sads(__m256i sums) {
    return sum_of_halves(_mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1)));
}

/* A register holds rows y and y + 4, so that the row below each is the next register. */
enum { HALF_WINDOW = WINDOW / 2 };

struct window {
    __m256i rows[HALF_WINDOW], times_four[HALF_WINDOW];
};

RULE __m256i load_row_pair(const uint8_t *from, ptrdiff_t pitch) {
    return _mm256_set_m128i(load_16(from + HALF_WINDOW * pitch), load_16(from));
}

RULE void window_load(struct window *window, const uint8_t *from, ptrdiff_t pitch) {
    UNROLLED
    for (int y = 0; y < HALF_WINDOW; y++) {
        window->rows[y] = load_row_pair(from + y * pitch, pitch);
        window->times_four[y] = _mm256_slli_epi16(window->rows[y], 2);
    }
}

RULE int window_sad_whole(const struct window *window, const uint8_t *target, ptrdiff_t pitch) {
    __m256i sums = _mm256_setzero_si256();
    UNROLLED
    for (int y = 0; y < HALF_WINDOW; y++)
        sums = _mm256_add_epi32(sums,
                                _mm256_sad_epu8(window->rows[y], load_row_pair(target + y * pitch, pitch)));
    return 4 * sum_of_sads(sums);
}

enum { SADS_DOWN = 4 };

/* The four sums share each 64-bit lane, as none passes 16 bits. The features' border has the three rows that
 * the last may add. */
RULE bool window_sads_down(const struct window *window, const uint8_t *target, ptrdiff_t pitch, int bound,
                           int *sads) {
    __m256i rows[HALF_WINDOW + SADS_DOWN - 1], packed = _mm256_setzero_si256();
    UNROLLED
    for (int y = 0; y < HALF_WINDOW + SADS_DOWN - 1; y++)
        rows[y] = load_row_pair(target + y * pitch, pitch);
    UNROLLED
    for (int i = 0; i < SADS_DOWN; i++) {
        __m256i sums = _mm256_sad_epu8(window->rows[0], rows[i]);
        UNROLLED
        for (int y = 1; y < HALF_WINDOW; y++)
            sums = _mm256_add_epi32(sums, _mm256_sad_epu8(window->rows[y], rows[i + y]));
        packed = _mm256_or_si256(packed, _mm256_slli_epi64(sums, 16 * i));
    }
    const __m128i half = _mm_add_epi16(_mm256_castsi256_si128(packed), _mm256_extracti128_si256(packed, 1));
    const __m128i four =
        _mm_slli_epi32(_mm_cvtepu16_epi32(_mm_add_epi16(half, _mm_unpackhi_epi64(half, half))), 2);
    _mm_storeu_si128((__m128i_u *)sads, four);
    return _mm_movemask_epi8(_mm_cmplt_epi32(four, _mm_set1_epi32(bound)));
}

/* corner_weights_at(), for each 16-bit half of a word, so that a load spreads one over a register. */
#define WEIGHT_D(fx, fy) (((fx) * (fy) + 2) >> 2)
#define WEIGHTS(fx, fy)                                                                                      \
    {                                                                                                        \
        0x10001 * (4 - (fx) - (fy) + WEIGHT_D(fx, fy)), 0x10001 * ((fx)-WEIGHT_D(fx, fy)),                   \
            0x10001 * ((fy)-WEIGHT_D(fx, fy)), 0x10001 * WEIGHT_D(fx, fy)                                    \
    }
#define WEIGHTS_ROW(fy)                                                                                      \
    { WEIGHTS(0, fy), WEIGHTS(1, fy), WEIGHTS(2, fy), WEIGHTS(3, fy) }
static const struct corner_weights spread_weights[4][4] = {WEIGHTS_ROW(0), WEIGHTS_ROW(1), WEIGHTS_ROW(2),
                                                           WEIGHTS_ROW(3)};

/* No product passes a byte, so a 16-bit multiplication serves two. */
RULE __m256i weighted_pair(__m256i left, __m256i right, int left_weight, int right_weight) {
    return _mm256_add_epi8(_mm256_mullo_epi16(left, _mm256_set1_epi32(left_weight)),
                           _mm256_mullo_epi16(right, _mm256_set1_epi32(right_weight)));
}

RULE int window_sad(const struct window *window, const uint8_t *target, ptrdiff_t pitch, int fx, int fy) {
    const struct corner_weights *weights = &spread_weights[fy][fx];
    __m256i sums = _mm256_setzero_si256();
    __m256i upper = sums;
    UNROLLED
    for (int y = 0; y <= HALF_WINDOW; y++) {
        __m256i left = load_row_pair(target + y * pitch, pitch);
        __m256i right = load_row_pair(target + y * pitch + FEATURE_BYTES, pitch);
        __m256i blended = _mm256_add_epi8(upper, weighted_pair(left, right, weights->c, weights->d));
        if (y)
            sums = _mm256_add_epi32(sums, _mm256_sad_epu8(window->times_four[y - 1], blended));
        upper = weighted_pair(left, right, weights->a, weights->b);
    }
    return sum_of_sads(sums);
}

RULE int window_contrast(const struct window *window, ptrdiff_t pitch) {
    (void)pitch;
    __m256i sums = _mm256_setzero_si256();
    UNROLLED
    for (int y = 0; y < HALF_WINDOW; y++)
        sums = _mm256_add_epi32(sums, _mm256_sad_epu8(window->rows[y], _mm256_set1_epi8(FEATURE_FLAT)));
    return 4 * sum_of_sads(sums);
}

/* Factors have six bits and a sign, so a 16-bit lane holds the eight products that it gets. */
RULE __m256i add_products(__m256i sums, __m256i a, __m256i b) {
    return _mm256_add_epi16(sums, _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a)));
}

RULE __m256i add_squares(__m256i sums, __m256i a) {
    return _mm256_add_epi16(sums, _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_abs_epi8(a)));
}

RULE __m256i add_across(__m256i a, __m256i b) {
    return _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

RULE __m256i add_halves_across(__m256i a, __m256i b) {
    return add_across(_mm256_madd_epi16(a, _mm256_set1_epi16(1)), _mm256_madd_epi16(b, _mm256_set1_epi16(1)));
}

RULE __v4si totals_of(__m256i first, __m256i second) {
    const __m256i sums =
        _mm256_add_epi32(_mm256_unpacklo_epi64(first, second), _mm256_unpackhi_epi64(first, second));
    return (__v4si)_mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

RULE struct products window_products(const uint8_t *own, const uint8_t *target, ptrdiff_t pitch, int fx,
                                     int fy) {
    const struct corner_weights *weights = &spread_weights[fy][fx];
    const __m256i most = _mm256_set1_epi8(MOST_MISMATCH);
    __m256i xx = _mm256_setzero_si256(), xy = xx, yy = xx, xr = xx, yr = xx, rr = xx;
    __m256i above = load_row_pair(own - pitch, pitch), here = load_row_pair(own, pitch);
    __m256i left = load_row_pair(target, pitch), right = load_row_pair(target + FEATURE_BYTES, pitch);
    UNROLLED
    for (int row = 0; row < HALF_WINDOW; row++, own += pitch) {
        const __m256i upper = weighted_pair(left, right, weights->a, weights->b);
        target += pitch;
        left = load_row_pair(target, pitch);
        right = load_row_pair(target + FEATURE_BYTES, pitch);
        const __m256i blended = _mm256_add_epi8(upper, weighted_pair(left, right, weights->c, weights->d));
        const __m256i times_four = _mm256_slli_epi16(here, 2);
        const __m256i r = _mm256_sub_epi8(_mm256_min_epu8(_mm256_subs_epu8(times_four, blended), most),
                                          _mm256_min_epu8(_mm256_subs_epu8(blended, times_four), most));
        const __m256i below = load_row_pair(own + pitch, pitch);
        const __m256i x = _mm256_sub_epi8(load_row_pair(own + FEATURE_BYTES, pitch),
                                          load_row_pair(own - FEATURE_BYTES, pitch));
        const __m256i y = _mm256_sub_epi8(below, above);
        xx = add_squares(xx, x);
        xy = add_products(xy, x, y);
        yy = add_squares(yy, y);
        xr = add_products(xr, r, x);
        yr = add_products(yr, r, y);
        rr = add_squares(rr, r);
        above = here;
        here = below;
    }
    const __m256i last = add_halves_across(yr, rr);
    const __v4si four = totals_of(add_halves_across(xx, xy), add_halves_across(yy, xr)),
                 two = totals_of(last, last);
    return (struct products){four[0], four[1], four[2], four[3], two[0], two[1]};
}

/* Takes 16 pixels of each block, in 16 bits each. */
typedef void pixel_visitor(void *sums, __m256i own, __m256i other);

RULE __m128i load_8_twice(const uint8_t *from, ptrdiff_t apart) {
    return _mm_unpacklo_epi64(_mm_loadu_si64(from), _mm_loadu_si64(from + apart));
}

/* Where a block's match begins if that needs no interpolation and lies inside the frame, or NULL. */
RULE const uint8_t *whole_match(const struct luma_pair *luma, struct block block, struct vector vector) {
    const int top = block.y + (vector.dy >> 2);
    return (vector.dx | vector.dy) & 3 || block.width % 8 || block.height % 2 || top < 0 ||
                   top + block.height > luma->height || !block_is_plain(luma, block, vector, 0)
               ? NULL
               : luma->pixels[BACKWARD] + top * luma->pitch + block.x + (vector.dx >> 2);
}

/* Takes 16 bytes of each block. */
typedef void byte_visitor(void *sums, __m128i own, __m128i other);

RULE void visit_whole(const struct luma_pair *luma, struct block block, const uint8_t *other,
                      byte_visitor *visit, void *sums) {
    const ptrdiff_t pitch = luma->pitch;
    const uint8_t *own = luma->pixels[FORWARD] + block.y * pitch + block.x;
    if (block.width == 8 && block.height == 8) {
        UNROLLED
        for (int y = 0; y < 8; y += 2)
            visit(sums, load_8_twice(own + y * pitch, pitch), load_8_twice(other + y * pitch, pitch));
    } else if (block.width % 16) {
        for (int x = 0; x < block.width; x += 8)
            for (ptrdiff_t at = x; at < block.height * pitch; at += 2 * pitch)
                visit(sums, load_8_twice(own + at, pitch), load_8_twice(other + at, pitch));
    } else {
        for (int x = 0; x < block.width; x += 16) {
            for (ptrdiff_t at = x; at < block.height * pitch; at += 2 * pitch) {
                visit(sums, load_16(own + at), load_16(other + at));
                visit(sums, load_16(own + pitch + at), load_16(other + pitch + at));
            }
        }
    }
}

/* Goes down a block in columns of eight pixels, or a last one of four, whose other lanes are zero. A register
 * holds a row from each half of the block. `clamps` is whether its match passes the top or the bottom. */
RULE void visit_columns(const struct luma_pair *luma, struct block block, struct vector vector, bool clamps,
                        pixel_visitor *visit, void *sums) {
    const int across = (4 - (vector.dx & 3)) | (vector.dx & 3) << 8;
    const __m256i upper_weights = _mm256_set1_epi16((short)(across * (4 - (vector.dy & 3))));
    const __m256i lower_weights = _mm256_set1_epi16((short)(across * (vector.dy & 3)));
    const __m256i pairs =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8));
    const int half = block.height / 2, top = block.y + (vector.dy >> 2);
    const ptrdiff_t pitch = luma->pitch, apart = half * pitch;
    for (int x = block.x; x < block.x + block.width; x += 8) {
        const bool narrow = block.x + block.width - x == 4;
        const __m256i mask = _mm256_setr_epi64x(-1, narrow ? 0 : -1, -1, narrow ? 0 : -1);
        const int from = x + (vector.dx >> 2);
        const uint8_t *own = luma->pixels[FORWARD] + block.y * pitch + x,
                      *other = luma_row(luma, BACKWARD, top) + from;
        __m256i upper = _mm256_shuffle_epi8(
            _mm256_set_m128i(load_16(luma_row(luma, BACKWARD, top + half) + from), load_16(other)), pairs);
        for (int y = 1; y <= half; y++, own += pitch) {
            other = clamps ? luma_row(luma, BACKWARD, top + y) + from : other + pitch;
            const uint8_t *second = clamps ? luma_row(luma, BACKWARD, top + half + y) + from : other + apart;
            const __m256i lower =
                _mm256_shuffle_epi8(_mm256_set_m128i(load_16(second), load_16(other)), pairs);
            const __m256i sum = _mm256_add_epi16(_mm256_maddubs_epi16(upper, upper_weights),
                                                 _mm256_maddubs_epi16(lower, lower_weights));
            const __m128i bytes = narrow
                                      ? _mm_unpacklo_epi64(_mm_loadu_si32(own), _mm_loadu_si32(own + apart))
                                      : load_8_twice(own, apart);
            /* The multiplication gives (sum + 8) >> 4. */
            visit(sums, _mm256_cvtepu8_epi16(bytes),
                  _mm256_and_si256(_mm256_mulhrs_epi16(sum, _mm256_set1_epi16(1 << 11)), mask));
            upper = lower;
        }
    }
}

/* Returns false for a block that only the scalar code can read. A load may reach into the next row. */
RULE bool visit_between(const struct luma_pair *luma, struct block block, struct vector vector,
                        pixel_visitor *visit, void *sums) {
    enum { READ_PAST_NARROW_COLUMN = 12 };
    const int top = block.y + (vector.dy >> 2);
    const bool clamps =
        top < 0 || (luma->height - 1 - top - block.height) * luma->pitch < READ_PAST_NARROW_COLUMN;
    if (block.height % 2 || !block_is_plain(luma, block, vector,
                                            clamps          ? READ_PAST_NARROW_COLUMN
                                            : vector.dx & 3 ? 1
                                                            : 0))
        return false;
    if (clamps || block.width % 8)
        visit_columns(luma, block, vector, true, visit, sums);
    else
        visit_columns(luma, (struct block){block.x, block.y, block.width & ~7, block.height}, vector, false,
                      visit, sums);
    return true;
}

RULE void add_bytes_to_sad(void *sums, __m128i own, __m128i other) {
    *(__m128i *)sums = _mm_add_epi32(*(__m128i *)sums, _mm_sad_epu8(own, other));
}

RULE void add_to_sad(void *sums, __m256i own, __m256i other) {
    *(__m256i *)sums = _mm256_add_epi32(*(__m256i *)sums, _mm256_sad_epu8(own, other));
}

static uint32_t interpolated_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    __m256i sums = _mm256_setzero_si256();
    return visit_between(luma, block, vector, add_to_sad, &sums) ? (uint32_t)sum_of_sads(sums)
                                                                 : block_sad_anywhere(luma, block, vector);
}

RULE uint32_t block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    const uint8_t *match = whole_match(luma, block, vector);
    if (!match)
        return interpolated_sad(luma, block, vector);
    __m128i sums = _mm_setzero_si128();
    visit_whole(luma, block, match, add_bytes_to_sad, &sums);
    return (uint32_t)sum_of_halves(sums);
}

/* The first two have 16 bits, which hold the 256 pixels that a lane gets of the largest block. */
struct moment_lanes {
    __m256i own, other, own_squares, other_squares, products;
};

RULE void add_to_moments(void *lanes, __m256i own, __m256i other) {
    struct moment_lanes *sums = lanes;
    sums->own = _mm256_add_epi16(sums->own, own);
    sums->other = _mm256_add_epi16(sums->other, other);
    sums->own_squares = _mm256_add_epi32(sums->own_squares, _mm256_madd_epi16(own, own));
    sums->other_squares = _mm256_add_epi32(sums->other_squares, _mm256_madd_epi16(other, other));
    sums->products = _mm256_add_epi32(sums->products, _mm256_madd_epi16(own, other));
}

RULE void add_bytes_to_moments(void *lanes, __m128i own, __m128i other) {
    add_to_moments(lanes, _mm256_cvtepu8_epi16(own), _mm256_cvtepu8_epi16(other));
}

RULE __m256i widened(__m256i halves) {
    return _mm256_add_epi32(_mm256_srli_epi32(halves, 16),
                            _mm256_blend_epi16(halves, _mm256_setzero_si256(), 0xaa));
}

RULE struct moments block_moments(const struct luma_pair *luma, struct block block, struct vector vector) {
    struct moment_lanes sums = {0};
    const uint8_t *match = whole_match(luma, block, vector);
    if (match)
        visit_whole(luma, block, match, add_bytes_to_moments, &sums);
    else if (!visit_between(luma, block, vector, add_to_moments, &sums))
        return block_moments_anywhere(luma, block, vector);
    const __v4si four = totals_of(add_across(widened(sums.own), widened(sums.other)),
                                  add_across(sums.other_squares, sums.products));
    const int own_squares =
        sum_of_sads(_mm256_add_epi32(sums.own_squares, _mm256_srli_epi64(sums.own_squares, 32)));
    return (struct moments){four[0], own_squares, four[1], four[2], four[3]};
}

struct neighbours {
    __m256i vectors;
};

RULE struct neighbours neighbours_of(const struct vector *vectors) {
    /* Spreading a word from memory and blending it in need no shuffles. */
    __m256i each[8];
    UNROLLED
    for (int i = 0; i < 8; i++)
        each[i] = _mm256_set1_epi32((int)vector_bits(vectors[i]));
    return (struct neighbours){
        _mm256_blend_epi32(_mm256_blend_epi32(_mm256_blend_epi32(each[0], each[1], 0x02),
                                              _mm256_blend_epi32(each[2], each[3], 0x08), 0x0c),
                           _mm256_blend_epi32(_mm256_blend_epi32(each[4], each[5], 0x20),
                                              _mm256_blend_epi32(each[6], each[7], 0x80), 0xc0),
                           0xf0)};
}

RULE struct neighbours neighbours_around(const struct vector *grid, int cols, int rows, int col, int row,
                                         int jump) {
    if (col >= jump && col + jump < cols && row >= jump && row + jump < rows) {
        const struct vector *own = grid + row * cols + col, *above = own - jump * cols,
                            *below = own + jump * cols;
        return neighbours_of((struct vector[]){own[-1], own[1], own[-cols], own[cols], above[-jump],
                                               above[jump], below[-jump], below[jump]});
    }
    struct vector vectors[8];
    UNROLLED
    for (int i = 0; i < 8; i++)
        vectors[i] = grid[neighbour_index(i, cols, rows, col, row, jump)];
    return neighbours_of(vectors);
}

RULE struct neighbours neighbours_doubled(const struct neighbours *neighbours, int limit) {
    const __m256i doubled = _mm256_add_epi16(neighbours->vectors, neighbours->vectors);
    return (struct neighbours){_mm256_min_epi16(_mm256_max_epi16(doubled, _mm256_set1_epi16((short)-limit)),
                                                _mm256_set1_epi16((short)limit))};
}

RULE struct vector neighbours_get(const struct neighbours *neighbours, int place) {
    return vector_from_bits((uint32_t)((__v8si)neighbours->vectors)[place]);
}

RULE __m256i distances(const struct neighbours *neighbours, struct vector vector) {
    __m256i apart = _mm256_sub_epi16(neighbours->vectors, _mm256_set1_epi32((int)vector_bits(vector)));
    return _mm256_madd_epi16(_mm256_abs_epi16(apart), _mm256_set1_epi16(1));
}

RULE unsigned neighbours_near(const struct neighbours *neighbours, struct vector vector, int distance) {
    __m256i near = _mm256_cmpgt_epi32(_mm256_set1_epi32(distance + 1), distances(neighbours, vector));
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(near));
}

RULE int neighbours_distance(const struct neighbours *neighbours, struct vector vector, int cap) {
    __m256i capped = _mm256_min_epi32(distances(neighbours, vector), _mm256_set1_epi32(cap));
    return sum_of_sads(_mm256_sad_epu8(capped, _mm256_setzero_si256()));
}

typedef uint32_t sad_row __attribute__((vector_size(32)));

/* The SADs of eight blocks side by side, each 8 pixels wide. `own` has rows of TREE_SIDE bytes, and `mask`
 * may be NULL. */
RULE sad_row sad_row_of(const uint8_t *own, const uint8_t *target, ptrdiff_t pitch, int rows,
                        const uint8_t *mask) {
    __m256i sums[2] = {{0}};
    UNROLLED
    for (int i = 0; i < 2 * rows; i++) {
        const int x = i % 2 * 32;
        __m256i other = _mm256_loadu_si256((const __m256i_u *)(target + i / 2 * pitch + x));
        other = mask ? _mm256_and_si256(other, _mm256_loadu_si256((const __m256i_u *)(mask + x))) : other;
        sums[i % 2] = _mm256_add_epi32(
            sums[i % 2], _mm256_sad_epu8(other, _mm256_loadu_si256((const __m256i_u *)(own + 32 * i))));
    }
    return (sad_row)_mm256_permute4x64_epi64(_mm256_packus_epi32(sums[0], sums[1]), _MM_SHUFFLE(3, 1, 2, 0));
}

/* Lane i goes to lane i ^ `apart`, which is 1, 2 or 4. */
RULE sad_row sad_row_swapped(sad_row row, int apart) {
    return (sad_row)(apart == 1   ? _mm256_shuffle_epi32((__m256i)row, _MM_SHUFFLE(2, 3, 0, 1))
                     : apart == 2 ? _mm256_shuffle_epi32((__m256i)row, _MM_SHUFFLE(1, 0, 3, 2))
                                  : _mm256_permute4x64_epi64((__m256i)row, _MM_SHUFFLE(1, 0, 3, 2)));
}

RULE sad_row sad_row_min(sad_row a, sad_row b) {
    return (sad_row)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

typedef int16_t lanes __attribute__((vector_size(32)));

RULE lanes lanes_min(lanes a, lanes b) {
    return (lanes)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

RULE lanes lanes_max(lanes a, lanes b) {
    return (lanes)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

RULE lanes lanes_abs(lanes values) {
    return (lanes)_mm256_abs_epi16((__m256i)values);
}

/* A size must be 0 where its sign is. */
RULE lanes lanes_with_sign(lanes sizes, lanes signs) {
    return (lanes)_mm256_sign_epi16((__m256i)sizes, (__m256i)signs);
}

RULE bool lanes_any(lanes comparison) {
    return _mm256_movemask_epi8((__m256i)comparison);
}

/* Each byte goes to two lanes. */
RULE lanes lanes_load_doubled(const uint8_t *from) {
    const __m128i bytes = _mm_loadu_si64(from);
    return (lanes)_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(bytes, bytes));
}
