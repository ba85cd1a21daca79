/* The headers in this folder are the definition of the pyramid search and of a field's last steps. They are
 * compiled as plain C, as C with AVX2 or NEON, and as CUDA. Each rule computes one cell or block from
 * what earlier steps wrote, so the order of cells does not matter. Only the primitives differ by backend. */
#pragma once

#include "base/field.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __CUDACC__
#define RULE static __device__ __forceinline__
#define CONSTANT_RULE                                                                                        \
    static __host__ __device__ constexpr /* which can fill a table as the kernels are compiled */
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define LANEWISE UNROLLED
#define OVERLAPPED ROLLED
#define LEADING_ZEROS(value) __clz(value)
#else
#define RULE static inline __attribute__((always_inline))
#define CONSTANT_RULE RULE
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED
#define OVERLAPPED UNROLLED
#define LANEWISE _Pragma("GCC unroll 1") /* left whole for the vectoriser */
#define LEADING_ZEROS(value) __builtin_clz((unsigned)(value))
#endif

CONSTANT_RULE int least(int a, int b) {
    return a < b ? a : b;
}

RULE int most(int a, int b) {
    return a > b ? a : b;
}

RULE int within(int value, int low, int high) {
    return least(most(value, low), high);
}

RULE struct vector vector_of(int dx, int dy) {
    struct vector vector = {(int16_t)dx, (int16_t)dy};
    return vector;
}

RULE struct vector vector_within(int dx, int dy, int limit) {
    return vector_of(within(dx, -limit, limit), within(dy, -limit, limit));
}

RULE uint32_t vector_bits(struct vector vector) {
    uint32_t bits = 0;
    memcpy(&bits, &vector, sizeof bits);
    return bits;
}

RULE struct vector vector_from_bits(uint32_t bits) {
    struct vector vector;
    memcpy(&vector, &bits, sizeof vector);
    return vector;
}

RULE bool vector_equal(struct vector a, struct vector b) {
    return vector_bits(a) == vector_bits(b);
}

RULE bool vector_is_zero(struct vector vector) {
    return !vector_bits(vector);
}

RULE int vector_length(struct vector vector) {
    return abs(vector.dx) + abs(vector.dy);
}

RULE int vector_distance(struct vector a, struct vector b) {
    return abs(a.dx - b.dx) + abs(a.dy - b.dy);
}

/* What a search minimises, in quarters of a unit of SAD. */
RULE uint32_t match_cost(uint32_t sad, struct vector vector, int lambda) {
    return QUARTERS * sad + (uint32_t)(lambda * vector_length(vector));
}

/* The order of matches in a full search: the lowest cost, then the smallest |dx| + |dy|, dy, and dx. */
RULE bool match_beats(uint32_t a_cost, struct vector a, uint32_t b_cost, struct vector b) {
    if (a_cost != b_cost)
        return a_cost < b_cost;
    if (vector_length(a) != vector_length(b))
        return vector_length(a) < vector_length(b);
    return a.dy != b.dy ? a.dy < b.dy : a.dx < b.dx;
}

/* The tuned searches find the best dy for one dx as the least of SAD x 256 + dy_key(). Its low byte puts ties
 * in the order 0, -1, 1, -2 ... of dy. */
RULE int dy_key(int dy, int lambda) {
    return (256 * lambda + 2) * abs(dy) - (dy < 0);
}

RULE int dy_of_key(uint32_t key) {
    int size = (int)(key >> 1 & 127);
    return key & 1 ? ~size : size;
}

/* The value at (fx, fy) quarter pixels from `a` in the square  a b / c d. */
RULE int interpolate(int a, int b, int c, int d, int fx, int fy) {
    return ((a * (4 - fx) + b * fx) * (4 - fy) + (c * (4 - fx) + d * fx) * fy + 8) >> 4;
}

/* The eight neighbours: left, right, up and down, then the corners. */
RULE int neighbour_x(int i) {
    return (0x8858 >> 2 * i & 3) - 1;
}

RULE int neighbour_y(int i) {
    return (0xA085 >> 2 * i & 3) - 1;
}

RULE int neighbour_index(int i, int cols, int rows, int col, int row, int jump) {
    int reach = i < 4 ? 1 : jump;
    int x = neighbour_x(i) < 0 ? most(col - reach, 0) : neighbour_x(i) ? least(col + reach, cols - 1) : col;
    int y = neighbour_y(i) < 0 ? most(row - reach, 0) : neighbour_y(i) ? least(row + reach, rows - 1) : row;
    return y * cols + x;
}

/* Halves go away from zero. */
RULE int nearest_int(float value) {
    return (int)(value + copysignf(0.5F, value));
}

RULE float lesser(float a, float b) {
    return a < b ? a : b;
}

RULE float greater(float a, float b) {
    return a > b ? a : b;
}

/* 256 log2(value), linear between powers of two. */
RULE int log_scale(int value) {
    int zeros = LEADING_ZEROS(value);
    return (30 - zeros) * 256 + (int)((uint32_t)value << zeros >> 23);
}
