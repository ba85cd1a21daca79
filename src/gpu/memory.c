#include "gpu/memory.h"

/* Freeing stalls the whole GPU, so a buffer grows in few steps. */
static size_t with_headroom(size_t size) {
    return size + size / 2;
}

int gpu_plane_alloc(struct gpu_plane *plane, int width, int height, struct error *error) {
    plane->pitch = gpu_plane_pitch(width);
    int result = cuda.alloc(&plane->data, plane->pitch * (size_t)height);
    return cuda_check(result, "cannot allocate a frame on the GPU", error);
}

void gpu_plane_free(struct gpu_plane *plane) {
    if (plane->data)
        cuda.free(plane->data);
    *plane = (struct gpu_plane){0};
}

int gpu_buffer_reserve(struct gpu_buffer *buffer, size_t size, struct error *error) {
    if (size <= buffer->size)
        return 0;
    struct gpu_buffer grown = {.size = with_headroom(size)};
    int result = cuda.alloc(&grown.data, grown.size);
    if (!result) {
        gpu_buffer_free(buffer);
        *buffer = grown;
    }
    return cuda_check(result, "cannot allocate GPU memory", error);
}

void gpu_buffer_free(struct gpu_buffer *buffer) {
    if (buffer->data)
        cuda.free(buffer->data);
    *buffer = (struct gpu_buffer){0};
}

int pinned_buffer_reserve(struct pinned_buffer *buffer, size_t size, struct error *error) {
    if (size <= buffer->size)
        return 0;
    void *data = NULL;
    int result = cuda.alloc_pinned(&data, with_headroom(size), 0);
    if (!result) {
        pinned_buffer_free(buffer);
        *buffer = (struct pinned_buffer){data, with_headroom(size)};
    }
    return cuda_check(result, "cannot allocate pinned memory", error);
}

void pinned_buffer_free(struct pinned_buffer *buffer) {
    if (buffer->data)
        cuda.free_pinned(buffer->data);
    *buffer = (struct pinned_buffer){0};
}
