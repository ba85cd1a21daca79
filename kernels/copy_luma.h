/* What the host passes to copy_luma(). */
#pragma once

#include <stdint.h>

enum { COPY_THREADS_ACROSS = 64, COPY_THREADS_DOWN = 4, COPY_PIXELS_A_THREAD = 4 };

struct luma_copy {
    const uint8_t *from; /* the top byte of the first pixel, at any alignment */
    uint8_t *to;
    int from_pitch, from_step, to_pitch;
    int width, height;
};
