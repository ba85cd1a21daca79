/* One connection's state between its requests. The loop's thread. */
#pragma once

#include "daemon/status.h"

/* What requests act on. */
struct services {
    struct stream_table *streams;
    struct reconciler *reconciler;
    struct context_pool *contexts;
    struct status_reporter *reporter;
};

struct client {
    struct subscriber subscriber;
    struct wildcard_subscription wildcard;
    struct client_table *table;
    const struct services *services;
    struct account *account;
    struct deferred_call *deferred;   /* or NULL */
    struct client_contexts *contexts; /* NULL until it opens a context */
    LIST_ENTRY(client) link;
    uint64_t connected_at; /* the loop's clock */
    bool admitted, greeted, may_see;
};

/* As connection_send(), but behind the replies that its contexts still owe. */
static inline void client_reply(struct client *client, struct packet *reply) {
    if (client->contexts)
        replies_send(&client->contexts->replies, reply);
    else
        connection_send(client->subscriber.connection, reply);
}
