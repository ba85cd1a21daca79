// The primitives that the rules are written in, for a thread of a GPU. They work on words of four bytes.
#pragma once

#include "motion/rules/block_sad.h"
#include "motion/rules/neighbours.h"
#include "motion/rules/single_reals.h"
#include "sad.cuh"

// COUNT words from any address, and one more in which at least a byte is right.
template <int COUNT> struct Words {
    uint32_t at[COUNT + 1];
    __device__ __forceinline__ explicit Words(const uint8_t *from) {
        uint32_t skew = reinterpret_cast<uintptr_t>(from) & 3;
        const uint32_t *aligned = reinterpret_cast<const uint32_t *>(from - skew);
#pragma unroll
        for (int i = 0; i <= COUNT; i++)
            at[i] = __ldg(aligned + i);
#pragma unroll
        for (int i = 0; i <= COUNT; i++)
            at[i] = __funnelshift_r(at[i], i < COUNT ? at[i + 1] : 0, 8 * skew);
    }
};

// Four pixels of luma blended across, as two words of two 16-bit sums, so that one multiplication serves two
// bytes.
struct Blend {
    uint32_t low, high;

    static __device__ __forceinline__ Blend across(uint32_t word, uint32_t next, int fx) {
        uint32_t right = __funnelshift_r(word, next, 8);
        return {__byte_perm(word, 0, 0x4140) * (4 - fx) + __byte_perm(right, 0, 0x4140) * fx,
                __byte_perm(word, 0, 0x4342) * (4 - fx) + __byte_perm(right, 0, 0x4342) * fx};
    }

    // The weights are scaled to sum to 256, which leaves each result in a byte of its own.
    __device__ __forceinline__ uint32_t down(Blend lower, int fy) const {
        uint32_t upper_weight = 64 - 16 * fy, lower_weight = 16 * fy;
        return __byte_perm(low * upper_weight + (lower.low * lower_weight + 0x00800080),
                           high * upper_weight + (lower.high * lower_weight + 0x00800080), 0x7531);
    }
};

constexpr int WINDOW_WORDS = WINDOW * FEATURE_BYTES / 4;

struct window {
    uint32_t words[WINDOW][WINDOW_WORDS];
};

RULE void window_load(window *window, const uint8_t *from, int pitch) {
#pragma unroll
    for (int y = 0; y < WINDOW; y++) {
        Words<WINDOW_WORDS> row(from + y * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++)
            window->words[y][i] = 4 * row.at[i];
    }
}

RULE int window_sad_whole(const window *window, const uint8_t *target, int pitch) {
    uint32_t sad = 0;
#pragma unroll
    for (int y = 0; y < WINDOW; y++) {
        Words<WINDOW_WORDS> row(target + y * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++)
            sad = sad4(window->words[y][i], 4 * row.at[i], sad);
    }
    return sad;
}

// No product passes a byte, so one multiplication serves four.
RULE int window_sad(const window *window, const uint8_t *target, int pitch, int fx, int fy) {
    const corner_weights weights = corner_weights_at(fx, fy);
    uint32_t sad = 0, upper[WINDOW_WORDS] = {};
#pragma unroll
    for (int y = 0; y <= WINDOW; y++) {
        Words<WINDOW_WORDS> row(target + y * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++) {
            uint32_t left = row.at[i], right = __funnelshift_r(left, row.at[i + 1], 8 * FEATURE_BYTES);
            if (y)
                sad = sad4(window->words[y - 1][i], upper[i] + left * weights.c + right * weights.d, sad);
            upper[i] = left * weights.a + right * weights.b;
        }
    }
    return sad;
}

RULE int window_contrast(const window *window, int) {
    uint32_t sad = 0;
#pragma unroll
    for (int i = 0; i < WINDOW * WINDOW_WORDS; i++)
        sad = sad4(window->words[i / WINDOW_WORDS][i % WINDOW_WORDS], 4 * FEATURE_FLAT * 0x01010101U, sad);
    return sad;
}

// Four signed differences of bytes that have at most seven bits.
RULE int differences(uint32_t a, uint32_t b) {
    return int(((a | 0x80808080) - b) ^ 0x80808080);
}

// Each byte becomes all ones if its top bit is set, and else zero.
RULE uint32_t spread_signs(uint32_t word) {
    uint32_t mask;
    asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(mask) : "r"(word));
    return mask;
}

// Four differences of whole bytes, each clamped to MOST_MISMATCH.
RULE int mismatches(uint32_t a, uint32_t b) {
    static_assert(MOST_MISMATCH == 63, "six bits are kept");
    const uint32_t apart = __vabsdiffu4(a, b);
    const uint32_t size = (apart | spread_signs(apart | apart << 1)) & 0x3f3f3f3f;
    const uint32_t low_not_less = (a | 0x80808080) - (b & 0x7f7f7f7f);
    const uint32_t negative = spread_signs((~a & b) | (~(a ^ b) & ~low_not_less));
    return differences(size & ~negative, size & negative);
}

RULE products window_products(const uint8_t *own, const uint8_t *target, int pitch, int fx, int fy) {
    const corner_weights weights = corner_weights_at(fx, fy);
    products sums = {};
    Words<WINDOW_WORDS + 1> above(own - pitch - FEATURE_BYTES), here(own - FEATURE_BYTES);
    Words<WINDOW_WORDS> upper(target);
    auto beside = [](const uint32_t *words) {
        return __funnelshift_r(words[0], words[1], 8 * FEATURE_BYTES);
    };
#pragma unroll
    for (int row = 1; row <= WINDOW; row++) {
        const Words<WINDOW_WORDS + 1> below(own + row * pitch - FEATURE_BYTES);
        const Words<WINDOW_WORDS> lower(target + row * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++) {
            const int x = differences(here.at[i + 1], here.at[i]),
                      y = differences(beside(below.at + i), beside(above.at + i));
            const int r = mismatches(4 * beside(here.at + i),
                                     upper.at[i] * weights.a + beside(upper.at + i) * weights.b +
                                         lower.at[i] * weights.c + beside(lower.at + i) * weights.d);
            sums = {__dp4a(x, x, sums.xx), __dp4a(x, y, sums.xy), __dp4a(y, y, sums.yy),
                    __dp4a(x, r, sums.xr), __dp4a(y, r, sums.yr), __dp4a(r, r, sums.rr)};
        }
        above = here;
        here = below;
        upper = lower;
    }
    return sums;
}

RULE uint32_t word_at(const luma_pair *luma, int frame, int x, int y) {
    const uint8_t *from = luma->pixels[frame] + y * luma->pitch + x;
    return x & 3 ? Words<1>(from).at[0] : __ldg(reinterpret_cast<const uint32_t *>(from));
}

// Gives each word of a plain block to `visit`, with the word that the vector points to.
template <typename Visit>
RULE void visit_words(const luma_pair *luma, block block, vector vector, Visit visit) {
    for (int x = block.x; x < block.x + block.width; x += 4) {
        auto blend_row = [&](int y) {
            Words<1> row(luma_row(luma, BACKWARD, y + (vector.dy >> 2)) + x + (vector.dx >> 2));
            return Blend::across(row.at[0], row.at[1], vector.dx & 3);
        };
        Blend upper = blend_row(block.y);
#pragma unroll 4
        for (int y = block.y; y < block.y + block.height; y++) {
            Blend lower = blend_row(y + 1);
            visit(word_at(luma, FORWARD, x, y), upper.down(lower, vector.dy & 3));
            upper = lower;
        }
    }
}

RULE uint32_t block_sad(const luma_pair *luma, block block, vector vector) {
    if (!block_is_plain(luma, block, vector, 4))
        return block_sad_anywhere(luma, block, vector);
    uint32_t sad = 0;
    visit_words(luma, block, vector, [&](uint32_t own, uint32_t other) { sad = sad4(own, other, sad); });
    return sad;
}

RULE moments block_moments(const luma_pair *luma, block block, vector vector) {
    const bool at_rest = vector_is_zero(vector);
    if (!block_is_plain(luma, block, vector, at_rest ? 0 : 4))
        return block_moments_anywhere(luma, block, vector);
    uint32_t sums[5] = {};
    auto add = [&](uint32_t own, uint32_t other) {
        sums[0] = __dp4a(own, 0x01010101U, sums[0]);
        sums[1] = __dp4a(own, own, sums[1]);
        sums[2] = __dp4a(other, 0x01010101U, sums[2]);
        sums[3] = __dp4a(other, other, sums[3]);
        sums[4] = __dp4a(own, other, sums[4]);
    };
    if (at_rest) {
        for (int x = block.x; x < block.x + block.width; x += 4)
#pragma unroll 4
            for (int y = block.y; y < block.y + block.height; y++)
                add(word_at(luma, FORWARD, x, y), word_at(luma, BACKWARD, x, y));
    } else {
        visit_words(luma, block, vector, add);
    }
    return {int(sums[0]), int(sums[1]), int(sums[2]), int(sums[3]), int(sums[4])};
}
