#include "gpu/shared_buffer.h"

#include "base/integer.h"

#include <fcntl.h>

static const char action[] = "cannot share memory on the GPU";

bool gpu_can_share_memory(const struct gpu_device *device) {
    int supported = 0;
    return cuda.device_attribute(&supported, CUDA_ATTRIBUTE_SHARES_BY_DESCRIPTOR, device->id) == 0 &&
           supported;
}

static struct cuda_allocation allocation_on(const struct gpu_device *device) {
    return (struct cuda_allocation){.type = CUDA_ALLOCATION_PINNED,
                                    .handle_types = CUDA_HANDLE_DESCRIPTOR,
                                    .location = {CUDA_LOCATION_DEVICE, device->id}};
}

static int round_size(const struct cuda_allocation *allocation, size_t *size) {
    size_t unit = 1;
    const int result = cuda.allocation_unit(&unit, allocation, 0);
    *size = align_up(*size, unit);
    return result;
}

static int map(struct gpu_shared_buffer *self, struct cuda_location location, size_t size,
               cuda_handle handle) {
    cuda_address data = 0;
    int result = cuda.address_reserve(&data, size, 0, 0, 0);
    if (result)
        return result;
    if ((result = cuda.map(data, size, 0, handle, 0))) {
        cuda.address_free(data, size);
        return result;
    }
    *self = (struct gpu_shared_buffer){data, size};
    return cuda.set_access(data, size, &(struct cuda_access){location, CUDA_ACCESS_READ_WRITE}, 1);
}

int gpu_shared_buffer_create(struct gpu_shared_buffer *buffer, const struct gpu_device *device, size_t size,
                             struct error *error) {
    const struct cuda_allocation allocation = allocation_on(device);
    cuda_handle handle = 0;
    int descriptor = -1;
    int result = round_size(&allocation, &size);
    if (result || (result = cuda.handle_create(&handle, size, &allocation, 0)))
        return cuda_check(result, action, error);
    result = map(buffer, allocation.location, size, handle);
    if (!result)
        result = cuda.handle_export(&descriptor, handle, CUDA_HANDLE_DESCRIPTOR, 0);
    cuda.handle_release(handle); /* the mapping keeps the memory */
    if (result) {
        gpu_shared_buffer_free(buffer);
        return cuda_check(result, action, error);
    }
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

int gpu_shared_buffer_open(struct gpu_shared_buffer *buffer, const struct gpu_device *device, size_t size,
                           int descriptor, struct error *error) {
    const struct cuda_allocation allocation = allocation_on(device);
    cuda_handle handle = 0;
    int result = round_size(&allocation, &size);
    if (result || (result = cuda.handle_import(&handle, descriptor, CUDA_HANDLE_DESCRIPTOR)))
        return cuda_check(result, action, error);
    result = map(buffer, allocation.location, size, handle);
    cuda.handle_release(handle);
    if (result)
        gpu_shared_buffer_free(buffer);
    return cuda_check(result, action, error);
}

void gpu_shared_buffer_free(struct gpu_shared_buffer *buffer) {
    if (buffer->data) {
        cuda.unmap(buffer->data, buffer->size);
        cuda.address_free(buffer->data, buffer->size);
    }
    *buffer = (struct gpu_shared_buffer){0};
}
