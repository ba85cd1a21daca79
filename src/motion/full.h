/* The exhaustive whole-pixel search on the host. Any thread. */
#pragma once

#include "base/plane.h"
#include "motion/rules/portable.h"

struct full_search {
    const struct plane *current, *reference;
    int block, range, lambda;
    const struct field_planes *result;
};

/* In whole pixels, a cost is the SAD + lambda x (|dx| + |dy|). */
struct candidate {
    uint32_t cost;
    struct vector vector;
};

static inline void candidate_offer(struct candidate *best, uint32_t cost, int dx, int dy) {
    struct vector vector = vector_of(dx * QUARTERS, dy * QUARTERS);
    if (match_beats(cost, vector, best->cost, best->vector))
        *best = (struct candidate){cost, vector};
}

/* `key` is a SAD x 256 + dy_key(). */
static inline void candidate_offer_key(struct candidate *best, uint32_t key, int dx, int lambda) {
    uint32_t cost = (key >> 8) + (uint32_t)(lambda * abs(dx));
    if (cost <= best->cost)
        candidate_offer(best, cost, dx, dy_of_key(key));
}

static inline void candidate_store(struct candidate best, const struct full_search *search, int index) {
    search->result->vectors[index] = best.vector;
    search->result->sad[index] =
        best.cost - (uint32_t)(search->lambda * vector_length(best.vector) / QUARTERS);
}

typedef void full_search_fn(const struct full_search *search);

full_search_fn full_search_scalar, full_search_avx2, full_search_avx512, full_search_neon,
    full_search_neon_dot;

/* Only the blocks from pixel column `first` on. */
void full_search_avx2_from(int first, const struct full_search *search);
