/* What an encoder decides from a frame's motion. It knows nothing of x265. */
#pragma once

#include "motion.h"

#include <stdbool.h>

/* Whether the 32x32 block is cheaper as four of 16x16, at that quantiser. All four must be in the field. */
bool should_split(const struct frame_motion *motion, int col, int row, double qp);

/* Whether the reference is of so little use that a new shot has begun. */
bool is_cut(const struct frame_motion *motion);

/* What is left to code, as a sum of absolute differences. */
int64_t residual_of(const struct frame_motion *motion, bool keyframe);
