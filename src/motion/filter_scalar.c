/* The temporal filter in plain C, which defines its results. */
#include "motion/rules/single_reals.h"

#include "motion/filter_loops.h"

const struct filter_routines scalar_filter = FILTER_ROUTINES;
