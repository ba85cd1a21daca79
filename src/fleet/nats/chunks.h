/* Messages of any size through NATS, in as many chunks as the server's limit calls for. One thread. */
#pragma once

#include "fleet/nats/connection.h"

/* Says which message a chunk is of. */
struct chunk_label {
    uint64_t epoch, sequence;
};

/* Fails as fleet_connection_result() does. */
int chunks_send(struct fleet_connection *conn, const char *subject, struct chunk_label label,
                const uint8_t *bytes, size_t size, struct error *error);

struct chunk_label chunk_label(natsMsg *chunk);

/* Starts zeroed. */
struct reassembly {
    struct chunk_label label;
    uint8_t *bytes;
    size_t size, filled;
};

/* Returns true if the message is now whole. One that has lost a chunk never is. */
bool reassembly_add(struct reassembly *reassembly, natsMsg *chunk);

void reassembly_clear(struct reassembly *reassembly);
