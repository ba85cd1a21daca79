/* The memory in which one stream's frames cross from a worker to the daemon: on the GPU if NVDEC has decoded
 * them, and otherwise on the host. The daemon makes it, so a worker cannot take it away. Slots are used in
 * turn. Starts zeroed. One thread. */
#pragma once

#include "base/shared_memory.h"
#include "gpu/shared_buffer.h"
#include "worker/message.h"

struct frame_buffer {
    struct frame_layout layout; /* all zeros while there is no memory */
    int next_slot;
    struct shared_memory on_host;
    const struct gpu_device *gpu;
    struct gpu_shared_buffer on_gpu;
    cuda_stream stream; /* on which the daemon copies frames out */
};

/* The daemon's calls. The first returns a descriptor for the worker, which the caller closes. */
int frame_buffer_create(struct frame_buffer *buffer, struct frame_layout layout, const struct gpu_device *gpu,
                        struct error *error);
struct luma frame_buffer_take(struct frame_buffer *buffer);

/* A worker's calls. The second returns once the pixels are there. */
int frame_buffer_open(struct frame_buffer *buffer, struct frame_layout layout, const struct gpu_device *gpu,
                      int descriptor, struct error *error);
int frame_buffer_put(struct frame_buffer *buffer, const struct luma *luma, struct error *error);

void frame_buffer_free(struct frame_buffer *buffer);
