/* Reads a JetStream stream in order and without a gap, whatever becomes of the servers. The connection's
 * thread. */
#pragma once

#include "fleet/records/store.h"

struct consumer {
    /* Set these, and zero the rest. */
    struct fleet_connection *conn;
    enum store store;
    /* `time` is the server's, in seconds. A failure stops the reading before that message. */
    int (*take)(struct consumer *consumer, natsMsg *message, uint64_t sequence, double time);

    uint64_t seen; /* the sequence up to which all has been taken */
    double time;   /* of that message */
    struct extent {
        uint64_t last, count;
        int64_t created, last_time;
    } extent; /* of the stream, when it last caught up */
    natsSubscription *subscription;
    uint64_t delivered;
    uint64_t last_at_opening; /* the stream had come this far before the consumer was made */
    int times_ahead;
};

/* Takes what has arrived, and waits this long for the first. It notices no outage. Returns how many. */
int consumer_poll(struct consumer *consumer, int timeout_ms);

/* Takes all that was stored before the call. Fails as fleet_connection_result() does, or with -ESTALE if the
 * stream is not the one that it was; then start again. */
int consumer_catch_up(struct consumer *consumer, struct error *error);

/* Passes over all that is stored now. */
int consumer_skip(struct consumer *consumer, struct error *error);

/* Also frees what it holds. */
void consumer_rewind(struct consumer *consumer);
