/* A request on its way to a reply. One thread at a time. */
#pragma once

#include "daemon/requests/client.h"

struct call {
    struct client *client;
    const struct services *services;
    struct request *request;
    const char *code; /* set if it is refused */
    struct error error;
    bool deferred;      /* a context or a job will reply */
    double deferred_at; /* in such a job, on the monotonic clock */
};

/* Each handler of a request returns its result, or NULL having refused or deferred it. */
typedef json_t *call_handler(struct call *call);

static inline json_t *call_value(const struct call *call, const char *key) {
    return json_object_get(call->request->json, key);
}

/* With the cause in `error`. */
static inline json_t *call_refuse(struct call *call, const char *code) {
    call->code = code;
    return NULL;
}

#define REFUSE(call, code, ...) (error_format(&(call)->error, __VA_ARGS__), call_refuse(call, code))
