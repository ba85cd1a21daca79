/* Integer helpers. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int min_int(int a, int b) {
    return a < b ? a : b;
}

static inline int max_int(int a, int b) {
    return a > b ? a : b;
}

static inline int clamp_int(int value, int low, int high) {
    return min_int(max_int(value, low), high);
}

static inline int divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t align_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}
