/* Memory to share with another process, whose size nobody can change: reading it never faults. Starts zeroed.
 * One thread at a time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shared_memory {
    uint8_t *data;
    size_t size;
};

/* Returns a descriptor for the other process, which the caller closes. */
int shared_memory_create(struct shared_memory *memory, size_t size, struct error *error);

/* In the other process, with the same size. */
int shared_memory_open(struct shared_memory *memory, size_t size, int descriptor, struct error *error);

/* With `reclaim`, the pages are freed even if the client still maps them, and it then reads zeros. */
void shared_memory_free(struct shared_memory *memory, bool reclaim);
