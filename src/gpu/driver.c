#include "gpu/driver.h"

#include "base/integer.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

struct cuda_driver cuda;

static atomic_int fatal_result;

static const struct {
    const char *name;
    void *slot;
} symbols[] = {
    {"cuInit", &cuda.init},
    {"cuGetErrorString", &cuda.error_string},
    {"cuDeviceGetCount", &cuda.device_count},
    {"cuDeviceGet", &cuda.device_get},
    {"cuDeviceGetName", &cuda.device_name},
    {"cuDeviceGetAttribute", &cuda.device_attribute},
    {"cuDevicePrimaryCtxSetFlags_v2", &cuda.context_set_flags},
    {"cuDevicePrimaryCtxRetain", &cuda.context_retain},
    {"cuDevicePrimaryCtxRelease_v2", &cuda.context_release},
    {"cuCtxSetCurrent", &cuda.context_set_current},
    {"cuModuleLoadData", &cuda.module_load},
    {"cuModuleUnload", &cuda.module_unload},
    {"cuModuleGetFunction", &cuda.module_function},
    {"cuMemGetInfo_v2", &cuda.memory_info},
    {"cuMemAlloc_v2", &cuda.alloc},
    {"cuMemFree_v2", &cuda.free},
    {"cuMemHostAlloc", &cuda.alloc_pinned},
    {"cuMemFreeHost", &cuda.free_pinned},
    {"cuMemHostRegister_v2", &cuda.pin},
    {"cuMemHostUnregister", &cuda.unpin},
    {"cuMemGetAllocationGranularity", &cuda.allocation_unit},
    {"cuMemCreate", &cuda.handle_create},
    {"cuMemExportToShareableHandle", &cuda.handle_export},
    {"cuMemImportFromShareableHandle", &cuda.handle_import},
    {"cuMemRelease", &cuda.handle_release},
    {"cuMemAddressReserve", &cuda.address_reserve},
    {"cuMemAddressFree", &cuda.address_free},
    {"cuMemMap", &cuda.map},
    {"cuMemUnmap", &cuda.unmap},
    {"cuMemSetAccess", &cuda.set_access},
    {"cuMemcpy2DAsync_v2", &cuda.copy_2d},
    {"cuMemcpyHtoDAsync_v2", &cuda.upload},
    {"cuMemcpyDtoHAsync_v2", &cuda.download},
    {"cuStreamCreate", &cuda.stream_create},
    {"cuStreamDestroy_v2", &cuda.stream_destroy},
    {"cuStreamSynchronize", &cuda.stream_wait},
    {"cuStreamQuery", &cuda.stream_query},
    {"cuStreamWaitEvent", &cuda.stream_follow},
    {"cuEventCreate", &cuda.event_create},
    {"cuEventRecord", &cuda.event_record},
    {"cuEventDestroy_v2", &cuda.event_destroy},
    {"cuLaunchKernel", &cuda.launch},
    {"cuGraphCreate", &cuda.graph_create},
    {"cuGraphAddKernelNode", &cuda.graph_add_kernel},
    {"cuGraphInstantiateWithFlags", &cuda.graph_instantiate},
    {"cuGraphDestroy", &cuda.graph_destroy},
    {"cuGraphLaunch", &cuda.executable_launch},
    {"cuGraphExecDestroy", &cuda.executable_destroy},
};

static int load_symbol(void *library, const char *name, void *slot, struct error *error) {
    void *address = dlsym(library, name);
    if (!address)
        return FAIL(error, ENOTSUP, "the NVIDIA driver has no %s; update the driver", name);
    memcpy(slot, &address, sizeof address);
    return 0;
}

static int check_version(void *library, int toolkit_major, struct error *error) {
    int version = 0;
    int status = load_symbol(library, "cuDriverGetVersion", &cuda.driver_version, error);
    if (status < 0)
        return status;
    if (cuda.driver_version(&version) == 0 && version / 1000 < toolkit_major)
        return FAIL(error, ENOTSUP,
                    "the NVIDIA driver is too old: it supports CUDA %d.%d, and this build needs CUDA %d.0; "
                    "update the driver, or build with an older toolkit",
                    version / 1000, version % 1000 / 10, toolkit_major);
    return 0;
}

int cuda_load(int toolkit_major, struct error *error) {
    static bool loaded;
    if (loaded)
        return 0;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return FAIL(error, ENODEV, "no NVIDIA driver (%s)", dlerror());
    /* The version comes first: an old driver also lacks symbols, which would be the less useful message. */
    int status = check_version(library, toolkit_major, error);
    for (size_t i = 0; status == 0 && i < COUNT_OF(symbols); i++)
        status = load_symbol(library, symbols[i].name, symbols[i].slot, error);
    if (status == 0)
        status = cuda_check(cuda.init(0), "cannot start CUDA", error);
    loaded = status == 0;
    return status;
}

/* Uncorrectable memory and link errors, a kernel's faults, a lost context, a client that MPS has terminated,
 * an external device's error, and "unknown", which is what a GPU that has fallen off the bus gives. */
static bool is_fatal(int result) {
    static const int results[] = {214, 220, 226, 700, 702, 709, 710, 714, 715,
                                  716, 717, 718, 719, 721, 810, 911, 999};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i] == result)
            return true;
    return false;
}

int cuda_check(int result, const char *action, struct error *error) {
    if (result == 0)
        return 0;
    if (is_fatal(result))
        atomic_store(&fatal_result, result);
    const char *text = NULL;
    cuda.error_string(result, &text);
    error_format(error, "%s: %s (CUDA error %d)", action, text ? text : "unknown cause", result);
    return result == CUDA_OUT_OF_MEMORY ? -ENOMEM : -EIO;
}

int cuda_check_alive(struct error *error) {
    return cuda_check(atomic_load(&fatal_result), "the GPU's context is dead", error);
}
