#include "ceiling.h"

#include "base/clock.h"
#include "base/embed.h"
#include "config.h"
#include "gpu/device.h"
#include "gpu/memory.h"

#ifdef CUDA_TOOLKIT_MAJOR

EMBED_FILE(ceiling_image, "bench/ceiling.fatbin");

/* A launch takes tens of milliseconds, so the cost of launching is lost in it. */
enum {
    THREADS = 256,
    BLOCKS_PER_MULTIPROCESSOR = 8,
    ROUNDS = 10000,
    DIFFERENCES_PER_ROUND = 4 * 256,
    LAUNCHES = 5
};

static int time_launches(cuda_function kernel, unsigned blocks, cuda_address out, double *rate) {
    int result = 0;
    *rate = 0;
    for (int i = 0; !result && i < LAUNCHES; i++) {
        double start = clock_monotonic();
        result =
            cuda.launch(kernel, blocks, 1, 1, THREADS, 1, 1, 0, NULL, (void *[]){&out, &(int){ROUNDS}}, NULL);
        if (!result)
            result = cuda.stream_wait(NULL);
        double measured =
            (double)blocks * THREADS * ROUNDS * DIFFERENCES_PER_ROUND / (clock_monotonic() - start);
        *rate = measured > *rate ? measured : *rate;
    }
    return result;
}

int ceiling_measure(double *rate, struct error *error) {
    struct gpu_device device;
    struct gpu_buffer out = {0};
    cuda_module module = NULL;
    cuda_function kernel = NULL;
    int multiprocessors = 0;
    int status = gpu_device_open(&device, 0, CUDA_TOOLKIT_MAJOR, error);
    if (status < 0)
        return status;
    int result = cuda.device_attribute(&multiprocessors, CUDA_ATTRIBUTE_MULTIPROCESSORS, device.id);
    unsigned blocks = (unsigned)multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    if (!result)
        result = cuda.module_load(&module, ceiling_image);
    if (!result)
        result = cuda.module_function(&kernel, module, "sad_ceiling");
    if (!result && (status = gpu_buffer_reserve(&out, sizeof(uint32_t) * blocks * THREADS, error)) == 0)
        result = time_launches(kernel, blocks, out.data, rate);
    gpu_buffer_free(&out);
    cuda.module_unload(module);
    gpu_device_close(&device);
    return status < 0 ? status : cuda_check(result, "cannot measure the ceiling", error);
}

#else

int ceiling_measure(double *rate, struct error *error) {
    *rate = 0;
    return FAIL(error, ENOTSUP, "this program was built without CUDA");
}

#endif
