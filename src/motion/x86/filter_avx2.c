/* The temporal filter with AVX2. */
#include "motion/x86/reals_avx2.h"

#include "motion/filter_loops.h"

const struct filter_routines avx2_filter = FILTER_ROUTINES;
