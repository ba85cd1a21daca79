/* A client's replies, in the order of its requests, although contexts answer theirs later. While too many
 * wait, the connection reads no more requests. The loop's thread. */
#pragma once

#include "daemon/socket/connection.h"
#include "pipeline/contexts/context.h"

/* What a reply repeats of its request. */
struct reply_to {
    json_int_t id, tag;
    bool tagged;
};

struct reply {
    struct reply_to to;
    struct packet *packet; /* a finished reply; or else: */
    struct task *task;
    int context, width, height;
    uint8_t *storage;        /* of a put's pixels, or a search's predictors */
    size_t bytes;            /* that it holds until it is sent */
    struct account *account; /* that those are charged to, or NULL */
    STAILQ_ENTRY(reply) link;
};

struct replies {
    struct lane lane; /* first, so that it leads back here */
    struct connection *connection;
    void (*settle)(struct replies *replies); /* before a reply that may say that a context is gone */
    STAILQ_HEAD(, reply) waiting;
};

void replies_init(struct replies *replies, struct connection *connection, void (*settle)(struct replies *));

struct reply_to reply_to(const json_t *request);

/* A reply that lacks its result or error, or NULL if memory is short. */
json_t *reply_begin(struct reply_to to);

/* Each returns NULL if memory is short. `result` is consumed. */
struct packet *reply_with_result(struct reply_to to, json_t *result);
struct packet *reply_with_text(struct reply_to to, const char *result);
struct packet *reply_with_error(struct reply_to to, const char *code, const struct error *error);

/* As connection_send(), but behind the replies that wait. */
void replies_send(struct replies *replies, struct packet *packet);

/* Takes a reply from calloc(), with its task, and sends it when that is done. */
void replies_defer(struct replies *replies, struct reply *reply);

/* Says that a task may be done. */
void replies_check(struct replies *replies);

void reply_free(struct reply *reply);

/* Once no context has any of their tasks. It does not touch the connection, which may be gone. */
void replies_free(struct replies *replies);
