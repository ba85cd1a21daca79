/* The exhaustive whole-pixel search on the host. Any thread. */
#pragma once

#include "base/plane.h"
#include "kernels/rules/portable.h"

struct candidate {
    uint32_t sad;
    struct vector vector;
};

static inline void candidate_offer(struct candidate *best, uint32_t sad, int dx, int dy) {
    struct vector vector = vector_of(dx * QUARTERS, dy * QUARTERS);
    if (match_beats(sad, vector, best->sad, best->vector))
        *best = (struct candidate){sad, vector};
}

/* For one dx, ties go in the order 0, -1, 1, -2 ... of dy. */
static inline int rank_of_dy(int dy) {
    return 2 * abs(dy) - (dy < 0);
}

static inline int dy_of_rank(int rank) {
    return rank & 1 ? ~(rank / 2) : rank / 2;
}

static inline void candidate_store(struct candidate best, const struct field_planes *result, int index) {
    result->vectors[index] = best.vector;
    result->sad[index] = best.sad;
}

typedef void full_search_fn(const struct plane *current, const struct plane *reference, int block, int range,
                            const struct field_planes *result);

full_search_fn full_search_scalar, full_search_avx2, full_search_avx512;

/* Only the blocks from pixel column `first` on. */
void full_search_avx2_from(int first, const struct plane *current, const struct plane *reference, int block,
                           int range, const struct field_planes *result);
