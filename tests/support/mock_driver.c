/* Stands in for the libcuda.so.1 of a machine with two GPUs of 544 MiB. It counts memory, and computes
 * nothing. Its contexts die once there is a file named "dead" or "terminated", and hang while there is one
 * named "hung". */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GPUS = 2, MEMORY_BYTES = 544 << 20 };
enum {
    OUT_OF_MEMORY = 2,
    INVALID_CONTEXT = 201,
    NOT_READY = 600,
    LAUNCH_FAILED = 719,
    MPS_CLIENT_TERMINATED = 810
};

/* A context is its GPU's count of bytes in use, and a stream is its context. */
static _Atomic size_t contexts[GPUS];
static _Thread_local _Atomic size_t *current;

#define SUCCEEDS(name)                                                                                       \
    int name(void) {                                                                                         \
        return 0;                                                                                            \
    }
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemHostUnregister)
SUCCEEDS(cuMemGetAllocationGranularity)
SUCCEEDS(cuMemCreate)
SUCCEEDS(cuMemExportToShareableHandle)
SUCCEEDS(cuMemImportFromShareableHandle)
SUCCEEDS(cuMemRelease)
SUCCEEDS(cuMemAddressReserve)
SUCCEEDS(cuMemAddressFree)
SUCCEEDS(cuMemMap)
SUCCEEDS(cuMemUnmap)
SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuMemcpy2DAsync_v2)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuGraphCreate)
SUCCEEDS(cuGraphAddKernelNode)
SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphExecDestroy)

int cuDriverGetVersion(int *version) {
    *version = 99000;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = GPUS;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "mock %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value) {
    *value = 1;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    *context = &contexts[device];
    return 0;
}

int cuCtxSetCurrent(void *context) {
    current = context;
    return 0;
}

int cuStreamCreate(void **stream) {
    *stream = current;
    return 0;
}

int cuStreamQuery(void *stream) {
    if (access("hung", F_OK) == 0)
        return NOT_READY;
    if (access("terminated", F_OK) == 0)
        return MPS_CLIENT_TERMINATED;
    return stream != current ? INVALID_CONTEXT : access("dead", F_OK) == 0 ? LAUNCH_FAILED : 0;
}

int cuMemGetInfo_v2(size_t *available, size_t *size) {
    *available = MEMORY_BYTES - *current;
    *size = MEMORY_BYTES;
    return 0;
}

/* An address is the size of what is there. */
int cuMemAlloc_v2(uint64_t *address, size_t size) {
    if (atomic_fetch_add(current, size) + size > MEMORY_BYTES) {
        *current -= size;
        return OUT_OF_MEMORY;
    }
    *address = size;
    return 0;
}

int cuMemFree_v2(uint64_t address) {
    *current -= address;
    return 0;
}

int cuMemHostAlloc(void **memory, size_t size) {
    *memory = calloc(1, size);
    return 0;
}

int cuMemFreeHost(void *memory) {
    free(memory);
    return 0;
}
