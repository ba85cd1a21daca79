#include "kernel_rate.h"

#include "base/clock.h"
#include "gpu/memory.h"
#include "motion/backend.h"
#include "motion/cuda/launch.h"

#include <stdlib.h>

/* As in an engine, batches on several CUDA streams fill each other's ends. */
enum { STREAMS = 3, JOBS = STREAMS * BACKEND_MAX_BATCH };

/* It lasts until the program ends. */
static struct {
    struct gpu_device device;
    struct kernels kernels;
    struct launcher launchers[STREAMS];
    struct gpu_buffer frames, results;
    struct device_job jobs[JOBS];
} rig;

static int open_rig(struct error *error) {
    int status = kernels_load(&rig.kernels, &rig.device, 0, error);
    for (int i = 0; status == 0 && i < STREAMS; i++) {
        rig.launchers[i].kernels = &rig.kernels;
        status = gpu_stream_create(&rig.launchers[i].stream, error);
    }
    return status;
}

/* The kernel does the same work on any pixels, but zeros would draw less power. */
static int fill_with_noise(const struct gpu_buffer *buffer, struct error *error) {
    static uint8_t noise[1 << 20];
    uint32_t state = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
    int result = 0;
    for (size_t at = 0; !result && at < buffer->size; at += sizeof noise)
        result = cuda.upload(buffer->data + at, noise,
                             buffer->size - at < sizeof noise ? buffer->size - at : sizeof noise, NULL);
    return cuda_check(result ? result : cuda.stream_wait(NULL), "cannot upload frames", error);
}

static int prepare_jobs(int width, int height, const struct search_options *options, struct error *error) {
    const size_t pitch = gpu_plane_pitch(width);
    const size_t frame_bytes = pitch * (size_t)height;
    const size_t plane_bytes = sizeof(uint32_t) * blocks_in(width, height, options->block);
    const size_t had = rig.frames.size;
    int status = gpu_buffer_reserve(&rig.frames, (JOBS + 1) * frame_bytes, error);
    if (status == 0 && rig.frames.size != had)
        status = fill_with_noise(&rig.frames, error);
    if (status == 0)
        status = gpu_buffer_reserve(&rig.results, 2 * JOBS * plane_bytes, error);
    for (size_t i = 0; i < JOBS; i++) {
        cuda_address reference = rig.frames.data + i * frame_bytes;
        cuda_address vectors = rig.results.data + 2 * i * plane_bytes;
        rig.jobs[i] = (struct device_job){
            {{pointer_to(reference + frame_bytes), pointer_to(reference)}, (int)pitch, width, height},
            *options,
            .results = {{.vectors = pointer_to(vectors), .sad = pointer_to(vectors + plane_bytes)}}};
    }
    return status;
}

static int time_rounds(int rounds, double *rate) {
    double start = clock_monotonic();
    int result = 0;
    for (int i = 0; !result && i < rounds * STREAMS; i++)
        result = launch_full_search(&rig.launchers[i % STREAMS], &rig.jobs[i % STREAMS * BACKEND_MAX_BATCH],
                                    BACKEND_MAX_BATCH);
    for (int i = 0; !result && i < STREAMS; i++)
        result = cuda.stream_wait(rig.launchers[i].stream);
    *rate = (double)rounds * JOBS / (clock_monotonic() - start);
    return result;
}

int kernel_rate_measure(int width, int height, const struct search_options *options, double seconds,
                        double *rate, struct error *error) {
    int status = rig.device.context ? 0 : open_rig(error);
    if (status == 0)
        status = prepare_jobs(width, height, options, error);
    if (status < 0)
        return status;
    int result = time_rounds(1, rate);
    if (!result)
        result = time_rounds(1 + (int)(seconds * *rate / JOBS), rate);
    return cuda_check(result, "cannot run the kernel", error);
}
