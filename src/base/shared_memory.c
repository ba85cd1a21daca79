#include "base/shared_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int shared_memory_create(struct shared_memory *memory, size_t size, struct error *error) {
    int descriptor = memfd_create("mvec-frames", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *data = MAP_FAILED;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (data != MAP_FAILED) {
        *memory = (struct shared_memory){data, size};
        return descriptor;
    }
    int status = FAIL(error, ENOMEM, "cannot make %zu bytes of shared memory: %s", size, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

void shared_memory_free(struct shared_memory *memory, bool reclaim) {
    if (memory->data && reclaim)
        madvise(memory->data, memory->size, MADV_REMOVE);
    if (memory->data)
        munmap(memory->data, memory->size);
    *memory = (struct shared_memory){0};
}
