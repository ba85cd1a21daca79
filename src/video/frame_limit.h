/* The limit on a frame's size, as FFmpeg needs it and as users read it. */
#pragma once

#include "base/error.h"
#include "base/plane.h"

/* For FFmpeg's max_pixels, which counts the padding of a coded frame. */
enum { FRAME_LIMIT_PADDED_PIXELS = (PLANE_MAX_SIDE + 64) * (PLANE_MAX_PIXELS / PLANE_MAX_SIDE + 64) };

#define FRAME_LIMIT_TEXT "the limit of 7680x4320 pixels in all, or 32768 on a side"

static inline int frame_limit_check(int width, int height, struct error *error) {
    if (plane_size_too_large(width, height))
        return FAIL(error, EFBIG, "a frame of %dx%d is larger than " FRAME_LIMIT_TEXT, width, height);
    return 0;
}
