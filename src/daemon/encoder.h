/* A client that has opened contexts: those contexts, within the limits, and the replies that wait for them.
 * It outlives its client until they have ended. The loop's thread. */
#pragma once

#include "daemon/hub.h"
#include "daemon/replies.h"

struct encoder_context {
    struct context *context; /* NULL for a free place */
    int number;
    struct context_spec spec;
    struct search_options options;
};

struct encoder {
    uv_async_t wake; /* first, so that libuv's handle leads back here */
    struct hub *hub;
    struct replies replies;
    struct encoder_context contexts[MAX_CLIENT_CONTEXTS];
    struct context_usage usage;
    int last_number;
    bool abandoned;
};

/* Returns NULL if memory is short. */
struct encoder *encoder_create(struct hub *hub, struct connection *connection);

/* Starts the context that `opening` asks for. Returns its number, or fails with -ENOSPC at a limit. */
int encoder_open(struct encoder *encoder, const struct context_spec *spec,
                 const struct search_options *options, struct task *opening, struct error *error);

/* Returns NULL unless that context is open. `encoder` may be NULL. */
const struct encoder_context *encoder_find(const struct encoder *encoder, json_int_t number);

/* Says that the client has gone. All is freed later. */
void encoder_abandon(struct encoder *encoder);
