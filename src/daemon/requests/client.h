/* One connection's state between its requests. The loop's thread. */
#pragma once

#include "daemon/status.h"

/* What requests act on. */
struct services {
    struct stream_table *streams;
    struct reconciler *reconciler;
    struct context_pool *contexts;
    const struct status_sources *status;
};

struct client {
    struct subscriber subscriber;
    struct wildcard_subscription wildcard;
    const struct services *services;
    struct client_contexts *contexts; /* NULL until it opens a context */
    LIST_ENTRY(client) link;
    uint64_t connected_at; /* the loop's clock */
    bool admitted, greeted, may_manage;
};
