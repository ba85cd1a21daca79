/* A view of 8-bit luma. It does not own the pixels. */
#pragma once

#include "base/integer.h"

#include <stdbool.h>
#include <stdint.h>

/* The largest frame has the pixels of 8K, in any shape. No camera's codec allows so long a side. */
enum { PLANE_MAX_SIDE = 32768, PLANE_MAX_PIXELS = 7680 * 4320 };

struct plane {
    const uint8_t *data;
    ptrdiff_t stride; /* may be negative */
    int width, height;
};

/* Luma as a decoder leaves it. */
struct luma {
    struct plane plane;
    /* If set, the plane is in a GPU's memory, and is ready once this CUDA stream reaches it. */
    struct cuda_stream *gpu_stream;
    int gpu_step; /* bytes from one pixel to the next there */
    bool is_kept; /* its owner leaves it alone until that stream is idle, so a copy need not be waited for */
};

static inline bool plane_size_too_large(int width, int height) {
    return width > PLANE_MAX_SIDE || height > PLANE_MAX_SIDE || width * height > PLANE_MAX_PIXELS;
}

static inline const uint8_t *plane_row(const struct plane *plane, int y) {
    return plane->data + y * plane->stride;
}

/* Beyond its edges, a plane repeats its edge pixels. */
static inline uint8_t plane_pixel(const struct plane *plane, int x, int y) {
    return plane_row(plane, clamp_int(y, 0, plane->height - 1))[clamp_int(x, 0, plane->width - 1)];
}

/* Copies the rectangle at (x, y), which may reach beyond the edges. */
void plane_copy(const struct plane *plane, int x, int y, int width, int height, uint8_t *out,
                ptrdiff_t out_stride);
