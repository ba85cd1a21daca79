/* Lays out a job's memory and lists its steps, alike for every backend. It never touches that memory, which
 * may be a GPU's. Any thread. */
#pragma once

#include "motion/field_planes.h"

enum { PYRAMID_MAX_STEPS = 20 * PYRAMID_MAX_LEVELS, SCRATCH_ALIGNMENT = 64 };

/* Returns the bytes of scratch that the plan uses. With a `scratch` of 0, only that figure is of use. Where
 * the frames' levels lie depends only on their size and on the top level. */
size_t plan_pyramid(struct pyramid_plan *plan, const struct luma_pair *luma,
                    const struct search_options *options, uintptr_t scratch);

/* Jobs of one variant take the same steps. */
enum { PYRAMID_VARIANTS = 2 * PRESETS };

static inline int pyramid_variant(const struct search_options *options) {
    return options->preset + (options->occlusion ? PRESETS : 0);
}

/* The steps from level `top` down. Those of a level do not depend on `top`, so jobs of any depth can share a
 * list. Returns their number. */
int plan_steps(struct pyramid_step *steps, int top, int variant);

/* `pyramid` is NULL after a full search. */
struct finish_plan plan_finish(const struct luma_pair *luma, const struct search_options *options,
                               const struct search_guide *guide, const struct pyramid_plan *pyramid,
                               const struct field_planes *results, int field);

static inline bool search_is_guided(const struct search_options *options, const struct search_guide *guide) {
    return options->method == METHOD_FULL &&
           (options->block == TREE_SIDE || guide->predictors || guide->region.width);
}

struct guided_plan plan_guided(const struct luma_pair *luma, const struct search_options *options,
                               const struct search_guide *guide, const struct field_planes *results);

/* Whether finish_part() has anything to do. */
static inline bool finish_moves_vectors(const struct finish_plan *plan) {
    return plan->cell || plan->subpel > 1;
}

static inline bool finish_rates_blocks(const struct finish_plan *plan) {
    return plan->result.confidence || plan->result.activity || plan->result.appearance;
}

/* An address as a pointer, which on the host may only be passed on if it is a GPU's. */
static inline void *pointer_to(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
