/* Lays out a job's memory and lists its steps, alike for every backend. It never touches that memory, which
 * may be a GPU's. Any thread. */
#pragma once

#include "motion/rules/plan.h"
#include "options/options.h"

enum { PYRAMID_MAX_STEPS = 12 * PYRAMID_MAX_LEVELS };

/* Returns the bytes of scratch that the plan uses. With a `scratch` of 0, only that figure is of use. */
size_t plan_pyramid(struct pyramid_plan *plan, const struct luma_pair *luma,
                    const struct search_options *options, uintptr_t scratch);

/* The steps from level `top` down. Those of a level do not depend on `top`, so jobs of any depth can share a
 * list. Returns their number. */
int plan_steps(struct pyramid_step *steps, int top, enum search_preset preset);

/* `pyramid` is NULL after a full search. */
struct finish_plan plan_finish(const struct luma_pair *luma, const struct search_options *options,
                               const struct pyramid_plan *pyramid, const struct field_planes *result);

/* Whether finish_block() has anything to do. */
static inline bool finish_moves_vectors(const struct finish_plan *plan) {
    return plan->cells || plan->quantum < QUARTERS;
}

static inline bool finish_rates_blocks(const struct finish_plan *plan) {
    return plan->result.confidence || plan->result.activity || plan->result.appearance;
}

/* An address as a pointer, which on the host may only be passed on if it is a GPU's. */
static inline void *pointer_to(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
