/* Quantiser offsets for x265 without a lookahead. A block that the frames so far have predicted well is
 * likely to be referred to for long, so bits that are spent on it serve many frames. */
#pragma once

#include "motion.h"

/* Starts zeroed. */
struct offsets {
    float *ages[2]; /* for each block of 16x16: the frames for which its content has lasted, now and a frame
                       ago */
    float *values;
};

/* Returns an offset for each block of 16x16, which last until the next call; or NULL if memory is short. */
float *offsets_advance(struct offsets *offsets, const mvec_field *field, double qp);

void offsets_free(struct offsets *offsets);
