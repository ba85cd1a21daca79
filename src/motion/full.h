/* The exhaustive whole-pixel search on the host. Any thread. */
#pragma once

#include "base/field.h"
#include "base/plane.h"

#include <stdlib.h>

struct candidate {
    uint32_t sad;
    int dx, dy; /* whole pixels */
};

/* The lowest SAD wins. Ties go to the smallest |dx| + |dy|, then the smallest dy, then the smallest dx. */
static inline bool candidate_beats(struct candidate a, struct candidate b) {
    int a_length = abs(a.dx) + abs(a.dy);
    int b_length = abs(b.dx) + abs(b.dy);
    if (a.sad != b.sad)
        return a.sad < b.sad;
    if (a_length != b_length)
        return a_length < b_length;
    return a.dy != b.dy ? a.dy < b.dy : a.dx < b.dx;
}

static inline void candidate_store(struct candidate best, const struct field_planes *result, int index) {
    result->vectors[index] = (struct vector){(int16_t)(best.dx * QUARTERS), (int16_t)(best.dy * QUARTERS)};
    result->sad[index] = best.sad;
}

typedef void full_search_fn(const struct plane *current, const struct plane *reference, int block, int range,
                            const struct field_planes *result);

full_search_fn full_search_scalar, full_search_avx2;
