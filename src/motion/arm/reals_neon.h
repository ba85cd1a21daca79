/* `reals` with NEON. rules/single_reals.h defines what each function does. */
#pragma once

#include "motion/rules/portable.h"

#include <arm_neon.h>

typedef float32x4_t reals;

RULE reals reals_load(const float *from) {
    return vld1q_f32(from);
}

RULE void reals_store(float *to, reals values) {
    vst1q_f32(to, values);
}

RULE reals reals_root(reals values) {
    return vsqrtq_f32(values);
}

RULE reals reals_positive(reals values) {
    return vmaxq_f32(values, vdupq_n_f32(0));
}

RULE reals reals_counting(int first) {
    return (reals){0, 1, 2, 3} + (float)first;
}

RULE reals reals_of_shorts(const int16_t *from) {
    return vcvtq_f32_s32(vmovl_s16(vld1_s16(from)));
}

RULE reals reals_of_samples(const uint16_t *from) {
    return reals_of_shorts((const int16_t *)from);
}

RULE void reals_round_to_shorts(int16_t *to, reals values) {
    vst1_s16(to, vmovn_s32(vcvtnq_s32_f32(values)));
}

RULE void reals_load_fours(const float *from, reals *values) {
    const float32x4x4_t loaded = vld4q_f32(from);
    UNROLLED
    for (int i = 0; i < 4; i++)
        values[i] = loaded.val[i];
}

RULE void reals_store_fours(float *to, const reals *values) {
    const float32x4x4_t four = {{values[0], values[1], values[2], values[3]}};
    vst4q_f32(to, four);
}
