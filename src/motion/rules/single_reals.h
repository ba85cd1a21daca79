/* The definition of `reals`, as one number. AVX2 and NEON have their own, of several. */
#pragma once

#include "motion/rules/portable.h"

typedef float reals;

RULE reals reals_load(const float *from) {
    return *from;
}

RULE void reals_store(float *to, reals values) {
    *to = values;
}

RULE reals reals_root(reals values) {
    return sqrtf(values);
}

RULE reals reals_positive(reals values) {
    return values > 0 ? values : 0;
}

/* The numbers from `first` on. */
RULE reals reals_counting(int first) {
    return (float)first;
}

RULE reals reals_of_samples(const uint16_t *from) {
    return *from;
}

RULE reals reals_of_shorts(const int16_t *from) {
    return *from;
}

/* Halves go to the even number. */
RULE void reals_round_to_shorts(int16_t *to, reals values) {
    *to = (int16_t)rintf(values);
}

/* Each lane gets four numbers in a row, one in each of `values`. The lanes may be in any order that storing
 * undoes. */
RULE void reals_load_fours(const float *from, reals *values) {
    UNROLLED
    for (int i = 0; i < 4; i++)
        values[i] = from[i];
}

RULE void reals_store_fours(float *to, const reals *values) {
    UNROLLED
    for (int i = 0; i < 4; i++)
        to[i] = values[i];
}
