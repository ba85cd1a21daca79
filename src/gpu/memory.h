/* Device and pinned memory that is allocated once and used again. Each value starts zeroed, and belongs
 * to one bound thread at a time. */
#pragma once

#include "base/integer.h"
#include "gpu/driver.h"

/* A luma plane in pitched device memory. */
struct gpu_plane {
    cuda_address data;
    size_t pitch;
};

/* Rows start on cache lines. The driver's own pitch, of 512, would take 720p just past 1 MiB and 1080p past
 * 2 MiB, and its allocator would then double each. */
static inline size_t gpu_plane_pitch(int width) {
    return align_up((size_t)width, 128);
}

int gpu_plane_alloc(struct gpu_plane *plane, int width, int height, struct error *error);
void gpu_plane_free(struct gpu_plane *plane);

/* Buffers only grow, and lose their contents when they do. One that cannot grow stays as it was. */
struct gpu_buffer {
    cuda_address data;
    size_t size;
};

int gpu_buffer_reserve(struct gpu_buffer *buffer, size_t size, struct error *error);
void gpu_buffer_free(struct gpu_buffer *buffer);

struct pinned_buffer {
    uint8_t *data;
    size_t size;
};

int pinned_buffer_reserve(struct pinned_buffer *buffer, size_t size, struct error *error);
void pinned_buffer_free(struct pinned_buffer *buffer);
