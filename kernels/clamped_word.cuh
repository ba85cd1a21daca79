// Reads a plane four pixels at a time, as if the ends of its rows repeated for ever.
#pragma once

#include <stdint.h>

// __byte_perm() without the masking of its selector.
__device__ inline uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
    return result;
}

// Where the word of pixels x to x + 3 comes from, for any x that is a multiple of four.
struct ClampedWord {
    const uint8_t *first_row;
    uint32_t selector;
    __device__ ClampedWord(const uint8_t *plane, int x, int width) {
        first_row = plane + min(max(x, 0), (width - 1) & ~3);
        selector = x < 0 ? 0x0000 : x >= width ? 0x3333 : 0x3210;
    }
    // The selector has yet to be applied to this.
    __device__ uint32_t load(uint32_t row, uint32_t pitch) const {
        // The compiler would share the product and add it to each address, on the pipe that SADs need.
        const uint32_t *address;
        asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(row), "r"(pitch), "l"(first_row));
        return __ldg(address);
    }
    __device__ uint32_t pixels(uint32_t row, uint32_t pitch) const {
        return pick_bytes(load(row, pitch), 0, selector);
    }
};
