#include "gpu/device.h"

#include "base/clock.h"

#include <math.h>
#include <sched.h>

int gpu_device_count(void) {
    int count = 0;
    return cuda.device_count && cuda.device_count(&count) == 0 ? count : 0;
}

int gpu_device_open(struct gpu_device *device, int ordinal, int toolkit_major, struct error *error) {
    *device = (struct gpu_device){.ordinal = ordinal};
    int status = cuda_load(toolkit_major, error);
    if (status < 0)
        return status;
    int result = cuda.device_get(&device->id, ordinal);
    if (!result)
        result = cuda.device_name(device->name, sizeof device->name, device->id);
    /* Threads that wait for the GPU sleep, and leave their cores to the decoders. */
    if (!result)
        result = cuda.context_set_flags(device->id, CUDA_CONTEXT_BLOCKING_SYNC);
    if (!result)
        result = cuda.context_retain(&device->context, device->id);
    if (!result)
        result = cuda.context_set_current(device->context);
    return cuda_check(result, "cannot open the GPU", error);
}

void gpu_device_bind(const struct gpu_device *device) {
    cuda.context_set_current(device->context);
}

bool gpu_device_memory(const struct gpu_device *device, size_t *used, size_t *size) {
    size_t available = 0;
    gpu_device_bind(device);
    if (cuda.memory_info(&available, size) != 0)
        return false;
    *used = *size - available;
    return true;
}

void gpu_device_close(struct gpu_device *device) {
    if (device->context)
        cuda.context_release(device->id);
    device->context = NULL;
}

int gpu_stream_create(cuda_stream *stream, struct error *error) {
    return cuda_check(cuda.stream_create(stream, CUDA_STREAM_NON_BLOCKING), "cannot create a CUDA stream",
                      error);
}

/* The pauses grow with the wait, so that looking is cheap and little is lost by the last one. A GPU that
 * other processes share makes every wait long, so the first pause follows the thread's last wait. */
int gpu_stream_poll(cuda_stream stream) {
    static const double shortest_pause = 25e-6, longest_pause = 2e-3, share_of_wait = 0.25,
                        share_of_last = 0.5;
    static _Thread_local double last_wait;
    const double start = clock_monotonic();
    int result = CUDA_NOT_READY;
    double pause = share_of_last * last_wait;
    while (result == CUDA_NOT_READY) {
        clock_sleep_until(clock_monotonic() + fmin(fmax(pause, shortest_pause), longest_pause));
        result = cuda.stream_query(stream);
        last_wait = clock_monotonic() - start;
        pause = share_of_wait * last_wait;
    }
    return result;
}

int gpu_stream_drain(cuda_stream stream) {
    const int result = cuda.stream_query(stream);
    return result == CUDA_NOT_READY ? gpu_stream_poll(stream) : result;
}

int gpu_stream_spin(cuda_stream stream) {
    static const double spin_seconds = 500e-6;
    for (double end = clock_monotonic() + spin_seconds; clock_monotonic() < end; sched_yield()) {
        int result = cuda.stream_query(stream);
        if (result != CUDA_NOT_READY)
            return result;
    }
    return gpu_stream_poll(stream);
}
