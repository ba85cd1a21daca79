/* GPU memory that two processes map. It lasts until both have freed it, so neither can make the other fault.
 * Starts zeroed. One bound thread at a time. */
#pragma once

#include "gpu/device.h"

struct gpu_shared_buffer {
    cuda_address data;
    size_t size;
};

bool gpu_can_share_memory(const struct gpu_device *device);

/* Returns a descriptor for the other process, which the caller closes. */
int gpu_shared_buffer_create(struct gpu_shared_buffer *buffer, const struct gpu_device *device, size_t size,
                             struct error *error);

/* In the other process, with the same size. */
int gpu_shared_buffer_open(struct gpu_shared_buffer *buffer, const struct gpu_device *device, size_t size,
                           int descriptor, struct error *error);

void gpu_shared_buffer_free(struct gpu_shared_buffer *buffer);
