/* Reads a JetStream stream in order and without a gap, whatever becomes of the servers. The link's thread. */
#pragma once

#include "fleet/store.h"

struct follower {
    /* Set these, and zero the rest. */
    const struct link *link;
    enum store store;
    /* `time` is the server's, in seconds. A failure stops the reading before that message. */
    int (*take)(struct follower *follower, natsMsg *message, uint64_t sequence, double time);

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
int follower_poll(struct follower *follower, int timeout_ms);

/* Takes all that was stored before the call. Fails as link_result() does, or with -ESTALE if the stream is
 * not the one that it was; then start again. */
int follower_catch_up(struct follower *follower, struct error *error);

/* Passes over all that is stored now. */
int follower_skip(struct follower *follower, struct error *error);

/* Also frees what it holds. */
void follower_rewind(struct follower *follower);
