/* The pyramid search with NEON. */
#include "motion/arm/primitives_neon.h"

#include "motion/simd_loops.h"
#include "motion/simd_partitions.h"

#ifdef WITH_DOT_PRODUCT
#define NAME "NEON with dot products"
#else
#define NAME "NEON"
#endif

const struct routines NEON_NAME(neon_routines) = {
    NAME, NEON_NAME(full_search_neon), guided_search, halve, features, any_step, run_finish, &neon_filter};
