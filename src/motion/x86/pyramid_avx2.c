/* The pyramid search with AVX2. */
#include "motion/x86/primitives_avx2.h"

#include "motion/simd_loops.h"
#include "motion/simd_partitions.h"

const struct routines avx2_routines = {"AVX2",   full_search_avx2, guided_search, halve,
                                       features, any_step,         run_finish,    &avx2_filter};
/* Only the full search has code of its own. */
const struct routines avx512_routines = {"AVX-512", full_search_avx512, guided_search, halve,
                                         features,  any_step,           run_finish,    &avx2_filter};
