/* The temporal filter with NEON. */
#include "motion/arm/reals_neon.h"

#include "motion/filter_loops.h"

const struct filter_routines neon_filter = FILTER_ROUTINES;
