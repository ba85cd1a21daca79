/* The primitives that the rules are written in, with NEON. */
#pragma once

#include "motion/arm/reals_neon.h"
#include "motion/arm/sums_neon.h"
#include "motion/rules/block_sad.h"

#include <string.h>

/* A register holds a row, times four. */
struct window {
    uint8x16_t rows[WINDOW];
};

RULE void window_load(struct window *window, const uint8_t *from, ptrdiff_t pitch) {
    UNROLLED
    for (int y = 0; y < WINDOW; y++)
        window->rows[y] = vshlq_n_u8(vld1q_u8(from + y * pitch), 2);
}

/* Even and odd rows have a sum each, so that a sum need not wait for the one before. */
RULE int window_sad_whole(const struct window *window, const uint8_t *target, ptrdiff_t pitch) {
    byte_sums sums[2] = {{0}};
    UNROLLED
    for (int y = 0; y < WINDOW; y++)
        sums[y % 2] =
            add_bytes(sums[y % 2], vabdq_u8(window->rows[y], vshlq_n_u8(vld1q_u8(target + y * pitch), 2)));
    return sum_of_bytes(sums[0] + sums[1]);
}

RULE int window_sad(const struct window *window, const uint8_t *target, ptrdiff_t pitch, int fx, int fy) {
    const struct corner_weights weights = corner_weights_at(fx, fy);
    byte_sums sums[2] = {{0}};
    uint8x16_t upper = {0};
    UNROLLED
    for (int y = 0; y <= WINDOW; y++) {
        const uint8x16_t left = vld1q_u8(target + y * pitch);
        const uint8x16_t right = vld1q_u8(target + y * pitch + FEATURE_BYTES);
        const uint8x16_t blended = upper + left * (uint8_t)weights.c + right * (uint8_t)weights.d;
        if (y)
            sums[y % 2] = add_bytes(sums[y % 2], vabdq_u8(window->rows[y - 1], blended));
        upper = left * (uint8_t)weights.a + right * (uint8_t)weights.b;
    }
    return sum_of_bytes(sums[0] + sums[1]);
}

enum { SADS_DOWN = 1 };

RULE bool window_sads_down(const struct window *window, const uint8_t *target, int pitch, int bound,
                           int *sads) {
    return (*sads = window_sad_whole(window, target, pitch)) < bound;
}

RULE int window_contrast(const struct window *window, ptrdiff_t pitch) {
    (void)pitch;
    byte_sums sums = {0};
    UNROLLED
    for (int y = 0; y < WINDOW; y++)
        sums = add_bytes(sums, vabdq_u8(window->rows[y], vdupq_n_u8(4 * FEATURE_FLAT)));
    return sum_of_bytes(sums);
}

RULE struct products window_products(const uint8_t *own, const uint8_t *target, ptrdiff_t pitch, int fx,
                                     int fy) {
    const struct corner_weights weights = corner_weights_at(fx, fy);
    const uint8x16_t most = vdupq_n_u8(MOST_MISMATCH);
    int32x4_t xx = {0}, xy = {0}, yy = {0}, xr = {0}, yr = {0}, rr = {0};
    UNROLLED
    for (int row = 0; row < WINDOW; row++, own += pitch, target += pitch) {
        const uint8x16_t blended = vld1q_u8(target) * (uint8_t)weights.a +
                                   vld1q_u8(target + FEATURE_BYTES) * (uint8_t)weights.b +
                                   vld1q_u8(target + pitch) * (uint8_t)weights.c +
                                   vld1q_u8(target + pitch + FEATURE_BYTES) * (uint8_t)weights.d;
        const uint8x16_t times_four = vshlq_n_u8(vld1q_u8(own), 2);
        const int8x16_t r = (int8x16_t)(vminq_u8(vqsubq_u8(times_four, blended), most) -
                                        vminq_u8(vqsubq_u8(blended, times_four), most));
        const int8x16_t x = (int8x16_t)(vld1q_u8(own + FEATURE_BYTES) - vld1q_u8(own - FEATURE_BYTES));
        const int8x16_t y = (int8x16_t)(vld1q_u8(own + pitch) - vld1q_u8(own - pitch));
        xx = add_signed_products(xx, x, x);
        xy = add_signed_products(xy, x, y);
        yy = add_signed_products(yy, y, y);
        xr = add_signed_products(xr, x, r);
        yr = add_signed_products(yr, y, r);
        rr = add_signed_products(rr, r, r);
    }
    return (struct products){vaddvq_s32(xx), vaddvq_s32(xy), vaddvq_s32(yy),
                             vaddvq_s32(xr), vaddvq_s32(yr), vaddvq_s32(rr)};
}

typedef void row_visitor(void *sums, uint8x16_t own, uint8x16_t other);

/* Eight pixels of the reference, between two columns, in quarters of a level. */
RULE uint16x8_t blend_across(const uint8_t *from, int fx) {
    return vmlal_u8(vmull_u8(vld1_u8(from), vdup_n_u8((uint8_t)(4 - fx))), vld1_u8(from + 1),
                    vdup_n_u8((uint8_t)fx));
}

RULE uint8x8_t load_4(const uint8_t *from) {
    uint32_t word = 0;
    memcpy(&word, from, sizeof word);
    return vcreate_u8(word);
}

/* Goes down a plain block in columns of eight pixels, or a last one of four. The other bytes are zero. */
RULE void visit_columns(const struct luma_pair *luma, struct block block, struct vector vector,
                        row_visitor *visit, void *sums) {
    const int fx = vector.dx & 3;
    const uint16_t fy = vector.dy & 3;
    for (int x = block.x; x < block.x + block.width; x += 8) {
        const bool narrow = block.x + block.width - x == 4;
        const uint8x8_t mask = vcreate_u8(narrow ? UINT32_MAX : UINT64_MAX);
        const int from = x + (vector.dx >> 2);
        uint16x8_t upper = blend_across(luma_row(luma, BACKWARD, block.y + (vector.dy >> 2)) + from, fx);
        for (int y = block.y; y < block.y + block.height; y++) {
            const uint16x8_t lower =
                blend_across(luma_row(luma, BACKWARD, y + 1 + (vector.dy >> 2)) + from, fx);
            const uint8x8_t blended = vrshrn_n_u16(upper * (uint16_t)(4 - fy) + lower * fy, 4);
            const uint8_t *current = luma->pixels[FORWARD] + y * luma->pitch + x;
            visit(sums, vcombine_u8(narrow ? load_4(current) : vld1_u8(current), vcreate_u8(0)),
                  vcombine_u8(blended & mask, vcreate_u8(0)));
            upper = lower;
        }
    }
}

/* Returns false for a block that only the scalar code can read. */
RULE bool visit_block(const struct luma_pair *luma, struct block block, struct vector vector,
                      row_visitor *visit, void *sums) {
    enum { READ_PAST_NARROW_COLUMN = 5 };
    if (!((vector.dx | vector.dy) & 3) && block.width % 16 == 0 && block_is_plain(luma, block, vector, 0)) {
        for (int x = block.x; x < block.x + block.width; x += 16)
            for (int y = block.y; y < block.y + block.height; y++)
                visit(sums, vld1q_u8(luma->pixels[FORWARD] + y * luma->pitch + x),
                      vld1q_u8(luma_row(luma, BACKWARD, y + (vector.dy >> 2)) + x + (vector.dx >> 2)));
        return true;
    }
    if (!block_is_plain(luma, block, vector, READ_PAST_NARROW_COLUMN))
        return false;
    visit_columns(luma, block, vector, visit, sums);
    return true;
}

RULE void add_to_sad(void *sums, uint8x16_t own, uint8x16_t other) {
    *(uint32x4_t *)sums = add_many_bytes(*(uint32x4_t *)sums, vabdq_u8(own, other));
}

static inline uint32_t block_sad(const struct luma_pair *luma, struct block block, struct vector vector) {
    uint32x4_t sums = {0};
    return visit_block(luma, block, vector, add_to_sad, &sums) ? vaddvq_u32(sums)
                                                               : block_sad_anywhere(luma, block, vector);
}

struct moment_sums {
    uint32x4_t own, other, own_squares, other_squares, products;
};

RULE void add_to_moments(void *moments, uint8x16_t own, uint8x16_t other) {
    struct moment_sums *sums = moments;
    sums->own = add_many_bytes(sums->own, own);
    sums->other = add_many_bytes(sums->other, other);
    sums->own_squares = add_products(sums->own_squares, own, own);
    sums->other_squares = add_products(sums->other_squares, other, other);
    sums->products = add_products(sums->products, own, other);
}

RULE struct moments block_moments(const struct luma_pair *luma, struct block block, struct vector vector) {
    struct moment_sums sums = {0};
    if (!visit_block(luma, block, vector, add_to_moments, &sums))
        return block_moments_anywhere(luma, block, vector);
    return (struct moments){(int)vaddvq_u32(sums.own), (int)vaddvq_u32(sums.own_squares),
                            (int)vaddvq_u32(sums.other), (int)vaddvq_u32(sums.other_squares),
                            (int)vaddvq_u32(sums.products)};
}

struct neighbours {
    int16x8_t dx, dy;
};

RULE int16x8_t four_vectors(const struct vector *vectors) {
    return (int16x8_t)(uint32x4_t){vector_bits(vectors[0]), vector_bits(vectors[1]), vector_bits(vectors[2]),
                                   vector_bits(vectors[3])};
}

RULE struct neighbours neighbours_of(const struct vector *vectors) {
    const int16x8_t sides = four_vectors(vectors);
    const int16x8_t corners = four_vectors(vectors + 4);
    return (struct neighbours){vuzp1q_s16(sides, corners), vuzp2q_s16(sides, corners)};
}

RULE struct neighbours neighbours_around(const struct vector *grid, int cols, int rows, int col, int row,
                                         int jump) {
    struct vector vectors[8];
    UNROLLED
    for (int i = 0; i < 8; i++)
        vectors[i] = grid[neighbour_index(i, cols, rows, col, row, jump)];
    return neighbours_of(vectors);
}

RULE struct neighbours neighbours_doubled(const struct neighbours *neighbours, int limit) {
    const int16x8_t most = vdupq_n_s16((int16_t)limit);
    return (struct neighbours){vminq_s16(vmaxq_s16(neighbours->dx * 2, -most), most),
                               vminq_s16(vmaxq_s16(neighbours->dy * 2, -most), most)};
}

RULE struct vector neighbours_get(const struct neighbours *neighbours, int place) {
    return vector_of(neighbours->dx[place], neighbours->dy[place]);
}

RULE unsigned bit_for_each(uint16x8_t comparison) {
    return vaddvq_u16(comparison & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
}

RULE uint16x8_t distances(const struct neighbours *neighbours, struct vector vector) {
    return (uint16x8_t)vabdq_s16(neighbours->dx, vdupq_n_s16(vector.dx)) +
           (uint16x8_t)vabdq_s16(neighbours->dy, vdupq_n_s16(vector.dy));
}

RULE unsigned neighbours_near(const struct neighbours *neighbours, struct vector vector, int distance) {
    return bit_for_each(vcleq_u16(distances(neighbours, vector), vdupq_n_u16((uint16_t)distance)));
}

RULE int neighbours_distance(const struct neighbours *neighbours, struct vector vector, int cap) {
    return vaddvq_u16(vminq_u16(distances(neighbours, vector), vdupq_n_u16((uint16_t)cap)));
}

typedef uint32_t sad_row __attribute__((vector_size(32)));

union sad_halves {
    sad_row row;
    uint32x4_t halves[2];
};

/* The SADs of eight blocks side by side, each 8 pixels wide. `own` has rows of TREE_SIDE bytes, and `mask`
 * may be NULL. */
RULE sad_row sad_row_of(const uint8_t *own, const uint8_t *target, ptrdiff_t pitch, int rows,
                        const uint8_t *mask) {
    byte_sums sums[4] = {{0}};
    for (int y = 0; y < rows; y++) {
        UNROLLED
        for (int x = 0; x < TREE_SIDE; x += 16) {
            const uint8x16_t other = vld1q_u8(target + y * pitch + x);
            sums[x / 16] = add_bytes(sums[x / 16], vabdq_u8(vld1q_u8(own + y * TREE_SIDE + x),
                                                            mask ? other & vld1q_u8(mask + x) : other));
        }
    }
    return (union sad_halves){.halves = {vpaddq_u32(sums_of_fours(sums[0]), sums_of_fours(sums[1])),
                                         vpaddq_u32(sums_of_fours(sums[2]), sums_of_fours(sums[3]))}}
        .row;
}

/* Lane i goes to lane i ^ `apart`, which is 1, 2 or 4. */
RULE sad_row sad_row_swapped(sad_row row, int apart) {
    const union sad_halves from = {row};
    union sad_halves to;
    for (int i = 0; i < 2; i++)
        to.halves[i] = apart == 1   ? vrev64q_u32(from.halves[i])
                       : apart == 2 ? vextq_u32(from.halves[i], from.halves[i], 2)
                                    : from.halves[!i];
    return to.row;
}

RULE sad_row sad_row_min(sad_row a, sad_row b) {
    const union sad_halves first = {a}, second = {b};
    return (union sad_halves){.halves = {vminq_u32(first.halves[0], second.halves[0]),
                                         vminq_u32(first.halves[1], second.halves[1])}}
        .row;
}

typedef int16_t lanes __attribute__((vector_size(16)));

RULE lanes lanes_min(lanes a, lanes b) {
    return vminq_s16(a, b);
}

RULE lanes lanes_max(lanes a, lanes b) {
    return vmaxq_s16(a, b);
}

RULE lanes lanes_abs(lanes values) {
    return vabsq_s16(values);
}

RULE lanes lanes_with_sign(lanes sizes, lanes signs) {
    return vbslq_s16(vcltzq_s16(signs), -sizes, sizes);
}

RULE bool lanes_any(lanes comparison) {
    return vmaxvq_u16((uint16x8_t)comparison);
}

/* Each byte goes to two lanes. */
RULE lanes lanes_load_doubled(const uint8_t *from) {
    const uint8x8_t bytes = load_4(from);
    return (lanes)vmovl_u8(vzip1_u8(bytes, bytes));
}
