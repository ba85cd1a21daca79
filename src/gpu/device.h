/* One GPU and its primary context, which is the one that FFmpeg can share. */
#pragma once

#include "gpu/driver.h"

#include <stdbool.h>

struct gpu_device {
    int ordinal, id;
    cuda_context context;
    char name[128];
};

/* How many GPUs are visible: none until an attempt to open one has started the driver. */
int gpu_device_count(void);

/* Opens a GPU, counted from 0, and binds the calling thread to it. */
int gpu_device_open(struct gpu_device *device, int ordinal, int toolkit_major, struct error *error);

/* Every thread must be bound before it calls the driver. If this fails, so does that call. */
void gpu_device_bind(const struct gpu_device *device);

/* In bytes, of all programs. It binds the calling thread. */
bool gpu_device_memory(const struct gpu_device *device, size_t *used, size_t *size);

/* Also safe after a failed open. */
void gpu_device_close(struct gpu_device *device);

int gpu_stream_create(cuda_stream *stream, struct error *error);

/* Waits until the stream is idle. cuda.stream_wait() is woken by way of an interrupt and a thread of the
 * driver's, which on a busy machine takes milliseconds now and then, and with hundreds waiting always does.
 */
int gpu_stream_poll(cuda_stream stream);

/* The same, for a stream that is usually idle already. */
int gpu_stream_drain(cuda_stream stream);

/* The same, but it spins for the first half of a millisecond. */
int gpu_stream_spin(cuda_stream stream);
