#include "base/shared_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int shared_memory_open(struct shared_memory *memory, size_t size, int descriptor, struct error *error) {
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (data == MAP_FAILED)
        return FAIL(error, ENOMEM, "cannot map %zu bytes of shared memory: %s", size, strerror(errno));
    *memory = (struct shared_memory){data, size};
    return 0;
}

int shared_memory_create(struct shared_memory *memory, size_t size, struct error *error) {
    int descriptor = memfd_create("mvec-frames", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int status = 0;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        status = shared_memory_open(memory, size, descriptor, error);
    else
        status = FAIL(error, ENOMEM, "cannot make %zu bytes of shared memory: %s", size, strerror(errno));
    if (status < 0 && descriptor >= 0)
        close(descriptor);
    return status < 0 ? status : descriptor;
}

void shared_memory_free(struct shared_memory *memory, bool reclaim) {
    if (memory->data && reclaim)
        madvise(memory->data, memory->size, MADV_REMOVE);
    if (memory->data)
        munmap(memory->data, memory->size);
    *memory = (struct shared_memory){0};
}
