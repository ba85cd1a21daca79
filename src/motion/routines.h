/* The host's search code for one instruction set. Any thread. */
#pragma once

#include "motion/full.h"
#include "motion/rules/filter_plan.h"
#include "motion/rules/plan.h"

struct filter_routines {
    void (*unpack)(const struct unpack_plan *plan);
    void (*predict)(const struct filter_plan *plan, int reference);
    /* All that follows the predictions. */
    void (*filter)(const struct filter_plan *plan);
};

extern const struct filter_routines scalar_filter, avx2_filter, neon_filter;

struct routines {
    const char *name;
    full_search_fn *full_search;
    void (*guided_search)(const struct guided_plan *plan);
    /* Writes each row of `to`, from the level below it. */
    void (*halve)(const struct luma_pair *below, const struct pyramid_level *to, int frame);
    /* Writes the features inside the frame. */
    void (*features)(const struct pyramid_level *level, int frame);
    void (*step)(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction);
    void (*finish)(const struct finish_plan *plan);
    const struct filter_routines *filter;
};

extern const struct routines scalar_routines, avx2_routines, avx512_routines, neon_routines,
    neon_routines_dot;

enum { MAX_ROUTINES = 3 };

/* Lists those that this CPU can run, from the scalar ones to the fastest, and returns how many there are. */
int routines_list_supported(const struct routines *list[MAX_ROUTINES]);
