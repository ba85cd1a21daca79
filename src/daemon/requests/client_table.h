/* The daemon's clients: admits them within the limits, and dismisses those that overstep them. The loop's
 * thread. */
#pragma once

#include "daemon/requests/client.h"
#include "daemon/socket/rights.h"

struct client_table {
    struct budget budget; /* first, so that it leads back here */
    const struct services *services;
    struct client_groups groups;
    LIST_HEAD(, client) clients;
    int count; /* of those admitted, so that a burst of refused ones takes nobody's place */
    bool stopping;
    uv_idle_t eviction;
};

void client_table_open(struct client_table *table, uv_loop_t *loop, const struct services *services,
                       struct client_groups groups);

void client_table_accept(struct client_table *table, uv_stream_t *listener);

/* Call it every second. */
void client_table_sweep(struct client_table *table);

/* On stopping: the first says goodbye to all, and the second waits for them no longer. */
void client_table_dismiss_all(struct client_table *table);
void client_table_close_all(struct client_table *table);

/* Once all have closed. The loop must then run once more. */
void client_table_close(struct client_table *table);
