/* How far a client has read what was written to its socket, and how fast it reads. Starts zeroed. One thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct read_progress {
    uint64_t read;        /* bytes, at least */
    uint64_t fresh_bytes; /* what it reads in a moment, at its latest pace */
    uint64_t read_when_paced, paced_at;
};

/* Asks the kernel, and returns whether the client has read more. `now` is in milliseconds. */
bool read_progress_update(struct read_progress *progress, int socket, uint64_t written, uint64_t now);
