/* `reals` with AVX2. rules/single_reals.h defines what each function does. */
#pragma once

#include "motion/rules/portable.h"

#include <immintrin.h>

typedef float reals __attribute__((vector_size(32)));

RULE reals reals_load(const float *from) {
    return _mm256_loadu_ps(from);
}

RULE void reals_store(float *to, reals values) {
    _mm256_storeu_ps(to, values);
}

RULE reals reals_root(reals values) {
    return _mm256_sqrt_ps(values);
}

RULE reals reals_positive(reals values) {
    return _mm256_max_ps(values, _mm256_setzero_ps());
}

RULE reals reals_counting(int first) {
    return (reals){0, 1, 2, 3, 4, 5, 6, 7} + (float)first;
}

RULE reals reals_of_shorts(const int16_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i_u *)from)));
}

RULE reals reals_of_samples(const uint16_t *from) {
    return reals_of_shorts((const int16_t *)from);
}

RULE void reals_round_to_shorts(int16_t *to, reals values) {
    const __m256i whole = _mm256_cvtps_epi32(values);
    _mm_storeu_si128((__m128i_u *)to,
                     _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}

/* Within each half of the registers. */
RULE void transpose_fours(const reals *from, reals *to) {
    const reals low = _mm256_unpacklo_ps(from[0], from[1]), high = _mm256_unpackhi_ps(from[0], from[1]);
    const reals later_low = _mm256_unpacklo_ps(from[2], from[3]),
                later_high = _mm256_unpackhi_ps(from[2], from[3]);
    to[0] = _mm256_shuffle_ps(low, later_low, _MM_SHUFFLE(1, 0, 1, 0));
    to[1] = _mm256_shuffle_ps(low, later_low, _MM_SHUFFLE(3, 2, 3, 2));
    to[2] = _mm256_shuffle_ps(high, later_high, _MM_SHUFFLE(1, 0, 1, 0));
    to[3] = _mm256_shuffle_ps(high, later_high, _MM_SHUFFLE(3, 2, 3, 2));
}

RULE void reals_load_fours(const float *from, reals *values) {
    transpose_fours(
        (reals[]){reals_load(from), reals_load(from + 8), reals_load(from + 16), reals_load(from + 24)},
        values);
}

RULE void reals_store_fours(float *to, const reals *values) {
    reals rows[4];
    transpose_fours(values, rows);
    UNROLLED
    for (int i = 0; i < 4; i++)
        reals_store(to + 8 * i, rows[i]);
}
