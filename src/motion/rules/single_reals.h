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
