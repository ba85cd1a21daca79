/* Holds each SIMD routine against the scalar one.
 *
 * A check draws one case from `run->random`, calls one routine of `run->set` between timer_start() and
 * timer_stop(), and passes all that the routine wrote to output(). It is run with the same seed for the
 * scalar code and for each instruction set, and the outputs must be equal. */
#pragma once

#include "checkasm/primitives.h"
#include "motion/routines.h"
#include "support/images.h"

#include <stdio.h>

struct instruction_set {
    const char *name;
    const struct routines *routines;
    const struct primitives *primitives;
    const struct instruction_set *base; /* a routine that is shared with this set is checked only there */
};

struct run {
    const struct instruction_set *set;
    uint64_t random;
    int variant;  /* the check's */
    bool typical; /* for --bench: usual sizes and values in place of awkward ones */
    FILE *output;
    double started, seconds_per_call;
};

struct check {
    const char *name;
    void (*function)(struct run *run);
    int variant;
    int cases;
    ptrdiff_t routine; /* its offset in struct routines, or PRIMITIVE */
};

enum { PRIMITIVE = -1 };

/* Each list ends with a null name. */
extern const struct check primitive_checks[], routine_checks[];

void timer_start(struct run *run);
void timer_stop(struct run *run, int calls);
void output(struct run *run, const void *data, size_t size);

/* From `low` to `high`, and often one of those two. For --bench it is `typical`. */
int draw(struct run *run, int low, int high, int typical);

/* Each component is at most `limit` either way. */
struct vector draw_vector(struct run *run, int limit);

/* Two pictures of one size, at odd alignments, with no byte to spare at their ends. */
struct pictures {
    struct image images[DIRECTIONS];
    struct luma_pair luma;
};

struct pictures draw_pictures(struct run *run, int width, int height);
void pictures_free(struct pictures *pictures);
