// The primitives that the rules are written in, for a thread of a GPU. They work on words of four bytes.
#pragma once

#include "rules/block_sad.h"
#include "rules/neighbours.h"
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

// Four bytes blended across, as two words of two 16-bit sums, so that one multiplication serves two bytes.
struct Blend {
    uint32_t low, high;

    // Each byte with the one STEP bytes on.
    template <int STEP> static __device__ __forceinline__ Blend across(uint32_t word, uint32_t next, int fx) {
        uint32_t first = __byte_perm(word, 0, 0x4140), second = __byte_perm(word, 0, 0x4342);
        uint32_t on = __funnelshift_r(word, next, 8 * STEP);
        uint32_t first_on = STEP == 2 ? second : __byte_perm(on, 0, 0x4140);
        uint32_t second_on = STEP == 2 ? __byte_perm(next, 0, 0x4140) : __byte_perm(on, 0, 0x4342);
        return {first * (4 - fx) + first_on * fx, second * (4 - fx) + second_on * fx};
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
            window->words[y][i] = row.at[i];
    }
}

RULE int window_sad_whole(const window *window, const uint8_t *target, int pitch) {
    uint32_t sad = 0;
#pragma unroll
    for (int y = 0; y < WINDOW; y++) {
        Words<WINDOW_WORDS> row(target + y * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++)
            sad = sad4(window->words[y][i], row.at[i], sad);
    }
    return sad;
}

RULE int window_sad(const window *window, const uint8_t *target, int pitch, int fx, int fy) {
    uint32_t sad = 0;
    Blend upper[WINDOW_WORDS] = {};
#pragma unroll
    for (int y = 0; y <= WINDOW; y++) {
        Words<WINDOW_WORDS> row(target + y * pitch);
#pragma unroll
        for (int i = 0; i < WINDOW_WORDS; i++) {
            Blend lower = Blend::across<FEATURE_BYTES>(row.at[i], row.at[i + 1], fx);
            if (y)
                sad = sad4(window->words[y - 1][i], upper[i].down(lower, fy), sad);
            upper[i] = lower;
        }
    }
    return sad;
}

RULE uint32_t block_sad(const luma_pair *luma, block block, vector vector) {
    if (!block_is_plain(luma, block, vector, 4))
        return block_sad_anywhere(luma, block, vector);
    uint32_t sad = 0;
    for (int x = block.x; x < block.x + block.width; x += 4) {
        auto blend_row = [&](int y) {
            Words<1> row(luma_row(luma, BACKWARD, y + (vector.dy >> 2)) + x + (vector.dx >> 2));
            return Blend::across<1>(row.at[0], row.at[1], vector.dx & 3);
        };
        Blend upper = blend_row(block.y);
#pragma unroll 4
        for (int y = block.y; y < block.y + block.height; y++) {
            Blend lower = blend_row(y + 1);
            uint32_t current =
                __ldg(reinterpret_cast<const uint32_t *>(luma->pixels[FORWARD] + y * luma->pitch + x));
            sad = sad4(current, upper.down(lower, vector.dy & 3), sad);
            upper = lower;
        }
    }
    return sad;
}
