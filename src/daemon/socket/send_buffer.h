/* The kernel's buffer for what is written to a client. On a busy machine, the loop and the client each get a
 * core only every few milliseconds, and no more than this buffer passes between them in each such turn. So it
 * grows to hold a field of each of the client's cameras. Starts zeroed. The loop's thread. */
#pragma once

#include "daemon/socket/budget.h"

struct send_buffer {
    int64_t wanted, asked, charged; /* bytes; only those beyond CONNECTION_BYTES are charged */
};

/* Adds to what is wanted, or takes from it. The buffer never shrinks. */
void send_buffer_want(struct send_buffer *buffer, int64_t bytes, int socket, struct holding *holding);

void send_buffer_release(struct send_buffer *buffer, struct holding *holding);
