/* A client that has opened contexts: those contexts, within the limits, and the replies that wait for them.
 * It outlives its client until they have ended. The loop's thread. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/socket/replies.h"
#include "pipeline/engine_set.h"

struct context_usage {
    int contexts;
    int64_t bytes;
};

/* What the contexts of all clients share. */
struct context_pool {
    uv_loop_t *loop;
    const struct engine_set *engines;
    struct context_usage usage;
};

struct numbered_context {
    struct context *context; /* NULL for a free place */
    int number;
    struct context_spec spec;
    struct search_options options;
};

struct client_contexts {
    uv_async_t wake;   /* first, so that libuv's handle leads back here */
    uv_idle_t spinner; /* keeps the loop from sleeping while a context is expectant */
    struct context_pool *pool;
    struct account *account;
    struct replies replies;
    struct numbered_context list[MAX_CLIENT_CONTEXTS];
    struct context_usage usage;
    int last_number;
    bool abandoned;
};

/* Returns NULL if memory is short. */
struct client_contexts *client_contexts_create(struct context_pool *pool, struct connection *connection);

/* Starts the context that `opening` asks for. Returns its number, or fails with -ENOSPC at a limit. */
int client_contexts_open(struct client_contexts *contexts, const struct context_spec *spec,
                         const struct search_options *options, struct task *opening, struct error *error);

/* Returns NULL unless that context is open. `contexts` may be NULL. */
const struct numbered_context *client_contexts_find(const struct client_contexts *contexts,
                                                    json_int_t number);

void client_contexts_submit(struct client_contexts *contexts, const struct numbered_context *to,
                            struct task *task);

/* Says that the client has gone, or that the daemon is stopping. All is freed later. */
void client_contexts_abandon(struct client_contexts *contexts, bool stopping);
