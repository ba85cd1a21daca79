/* Running sums over registers of 16 bytes. The NEON code is compiled twice, and only these differ: with
 * WITH_DOT_PRODUCT they use the instructions of Armv8.2 that add up four products at once. */
#pragma once

#include "motion/rules/portable.h"

#include <arm_neon.h>

#ifdef WITH_DOT_PRODUCT

#define NEON_NAME(name) name##_dot

typedef uint32x4_t byte_sums;

RULE byte_sums add_bytes(byte_sums sums, uint8x16_t bytes) {
    return vdotq_u32(sums, bytes, vdupq_n_u8(1));
}

RULE uint32x4_t sums_of_fours(byte_sums sums) {
    return sums;
}

RULE uint32x4_t add_products(uint32x4_t sums, uint8x16_t a, uint8x16_t b) {
    return vdotq_u32(sums, a, b);
}

RULE int32x4_t add_signed_products(int32x4_t sums, int8x16_t a, int8x16_t b) {
    return vdotq_s32(sums, a, b);
}

RULE uint32x4_t add_many_bytes(uint32x4_t sums, uint8x16_t bytes) {
    return add_bytes(sums, bytes);
}

#else

#define NEON_NAME(name) name

/* It has room for 128 registers; add_many_bytes() takes more. */
typedef uint16x8_t byte_sums;

RULE byte_sums add_bytes(byte_sums sums, uint8x16_t bytes) {
    return vpadalq_u8(sums, bytes);
}

/* Each lane has the sum for four neighbouring bytes. */
RULE uint32x4_t sums_of_fours(byte_sums sums) {
    return vpaddlq_u16(sums);
}

RULE uint32x4_t add_products(uint32x4_t sums, uint8x16_t a, uint8x16_t b) {
    return vpadalq_u16(vpadalq_u16(sums, vmull_u8(vget_low_u8(a), vget_low_u8(b))), vmull_high_u8(a, b));
}

/* For factors of six bits and a sign. */
RULE int32x4_t add_signed_products(int32x4_t sums, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
}

RULE uint32x4_t add_many_bytes(uint32x4_t sums, uint8x16_t bytes) {
    return vpadalq_u16(sums, vpaddlq_u8(bytes));
}

#endif

RULE int sum_of_bytes(byte_sums sums) {
    return (int)vaddvq_u32(sums_of_fours(sums));
}
