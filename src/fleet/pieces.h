/* Messages of any size through NATS, in as many pieces as the server's limit calls for. One thread. */
#pragma once

#include "fleet/link.h"

/* Says which message a piece is of. */
struct piece_label {
    uint64_t epoch, sequence;
};

/* Fails as link_result() does. */
int pieces_send(const struct link *link, const char *subject, struct piece_label label, const uint8_t *bytes,
                size_t size, struct error *error);

struct piece_label piece_label(natsMsg *piece);

/* Starts zeroed. */
struct assembly {
    struct piece_label label;
    uint8_t *bytes;
    size_t size, filled;
};

/* Returns true if the message is now whole. One that has lost a piece never is. */
bool assembly_add(struct assembly *assembly, natsMsg *piece);

void assembly_clear(struct assembly *assembly);
