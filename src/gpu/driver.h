/* The CUDA driver, loaded at run time so that one binary starts with or without a GPU. The types mirror
 * the driver's stable ABI, so no CUDA header is needed. Any thread. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef uint64_t cuda_address;
typedef uint64_t cuda_handle; /* of memory that can be mapped */
typedef struct cuda_context *cuda_context;
typedef struct cuda_module *cuda_module;
typedef struct cuda_function *cuda_function;
typedef struct cuda_stream *cuda_stream;
typedef struct cuda_event *cuda_event;
typedef struct cuda_graph *cuda_graph;
typedef struct cuda_graph_node *cuda_graph_node;
typedef struct cuda_executable *cuda_executable;

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NOT_READY = 600,
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_EVENT_DISABLE_TIMING = 2,
    CUDA_CONTEXT_BLOCKING_SYNC = 4,
    CUDA_MEMORY_HOST = 1,
    CUDA_MEMORY_DEVICE = 2,
    CUDA_ATTRIBUTE_MULTIPROCESSORS = 16,
    CUDA_ATTRIBUTE_SHARES_BY_DESCRIPTOR = 103,
    CUDA_ALLOCATION_PINNED = 1,
    CUDA_HANDLE_DESCRIPTOR = 1,
    CUDA_LOCATION_DEVICE = 1,
    CUDA_ACCESS_READ_WRITE = 3,
};

struct cuda_location {
    int type, id;
};

struct cuda_allocation {
    int type, handle_types;
    struct cuda_location location;
    void *for_windows;
    uint64_t flags;
};

struct cuda_access {
    struct cuda_location location;
    int flags;
};

struct cuda_copy_end {
    size_t x, y;
    int memory_type;
    const void *host;
    cuda_address device;
    void *array;
    size_t pitch;
};

struct cuda_copy_2d {
    struct cuda_copy_end from, to;
    size_t width, height;
};

struct cuda_kernel_call {
    cuda_function function;
    unsigned grid[3], block[3], shared_bytes;
    void **arguments, **extra;
};

/* Every function returns 0 or a CUDA error, for cuda_check(). */
struct cuda_driver {
    int (*init)(unsigned flags);
    int (*driver_version)(int *version);
    int (*error_string)(int result, const char **text);
    int (*device_count)(int *count);
    int (*device_get)(int *device, int ordinal);
    int (*device_name)(char *name, int size, int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*context_set_flags)(int device, unsigned flags);
    int (*context_retain)(cuda_context *context, int device);
    int (*context_release)(int device);
    int (*context_set_current)(cuda_context context);
    int (*module_load)(cuda_module *module, const void *image);
    int (*module_unload)(cuda_module module);
    int (*module_function)(cuda_function *function, cuda_module module, const char *name);
    int (*memory_info)(size_t *available, size_t *size);
    int (*alloc)(cuda_address *address, size_t size);
    int (*free)(cuda_address address);
    int (*alloc_pinned)(void **memory, size_t size, unsigned flags);
    int (*free_pinned)(void *memory);
    int (*pin)(void *memory, size_t size, unsigned flags);
    int (*unpin)(void *memory);
    int (*allocation_unit)(size_t *unit, const struct cuda_allocation *allocation, int option);
    int (*handle_create)(cuda_handle *handle, size_t size, const struct cuda_allocation *allocation,
                         uint64_t flags);
    int (*handle_export)(int *descriptor, cuda_handle handle, int type, uint64_t flags);
    int (*handle_import)(cuda_handle *handle, intptr_t descriptor, int type);
    int (*handle_release)(cuda_handle handle);
    int (*address_reserve)(cuda_address *address, size_t size, size_t alignment, cuda_address hint,
                           uint64_t flags);
    int (*address_free)(cuda_address address, size_t size);
    int (*map)(cuda_address address, size_t size, size_t offset, cuda_handle handle, uint64_t flags);
    int (*unmap)(cuda_address address, size_t size);
    int (*set_access)(cuda_address address, size_t size, const struct cuda_access *access, size_t count);
    int (*copy_2d)(const struct cuda_copy_2d *copy, cuda_stream stream);
    int (*upload)(cuda_address to, const void *from, size_t size, cuda_stream stream);
    int (*download)(void *to, cuda_address from, size_t size, cuda_stream stream);
    int (*stream_create)(cuda_stream *stream, unsigned flags);
    int (*stream_destroy)(cuda_stream stream);
    int (*stream_wait)(cuda_stream stream);
    int (*stream_query)(cuda_stream stream);
    int (*stream_follow)(cuda_stream stream, cuda_event event, unsigned flags);
    int (*event_create)(cuda_event *event, unsigned flags);
    int (*event_record)(cuda_event event, cuda_stream stream);
    int (*event_destroy)(cuda_event event);
    int (*launch)(cuda_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, cuda_stream stream,
                  void **arguments, void **extra);
    int (*graph_create)(cuda_graph *graph, unsigned flags);
    int (*graph_add_kernel)(cuda_graph_node *node, cuda_graph graph, const cuda_graph_node *after,
                            size_t count, const struct cuda_kernel_call *call);
    int (*graph_instantiate)(cuda_executable *executable, cuda_graph graph, unsigned long long flags);
    int (*graph_destroy)(cuda_graph graph);
    int (*executable_launch)(cuda_executable executable, cuda_stream stream);
    int (*executable_destroy)(cuda_executable executable);
};

/* Valid once cuda_load() has succeeded. */
extern struct cuda_driver cuda;

/* Call before other threads use the driver. `toolkit_major` is the CUDA release that built the kernels:
 * an older driver cannot run them. */
int cuda_load(int toolkit_major, struct error *error);

/* Turns a driver's result into 0 or a negative errno value, described as "`action`: cause". */
int cuda_check(int result, const char *action, struct error *error);

/* Fails once cuda_check() has seen an error after which a context is dead for the whole process. */
int cuda_check_alive(struct error *error);
