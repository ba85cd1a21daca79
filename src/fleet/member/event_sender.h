/* Stores a daemon's events in JetStream, once each and in order, and keeps them while NATS is away. When its
 * thread is stopped, it first sends what waits. The calls belong to one thread, and do not block. */
#pragma once

#include "fleet/member/thread.h"
#include "wire/open_events.h"

#include <sys/queue.h>

struct event_sender {
    struct fleet_thread thread;           /* first, so that it leads back here */
    STAILQ_HEAD(, waiting_event) waiting; /* under the lock */
    _Atomic uint64_t count, inheritances, lost;
    struct open_events open;
    bool overflowing;

    /* The thread's. */
    struct open_events refused; /* the starts that the server refused, and whose ends are to come */
    bool is_lifetime_refused;
};

/* Close it after a failure too. */
int event_sender_start(struct event_sender *sender, const struct fleet_thread_config *config,
                       struct error *error);

/* Consumes the event. It is lost and counted if too many wait or the server refuses it, and so is the end of
 * a start that is lost. */
void event_sender_send(struct event_sender *sender, json_t *event);

/* Ends what an owner before that epoch left unended. */
void event_sender_inherit(struct event_sender *sender, const char *stream, uint64_t epoch);

void event_sender_close(struct event_sender *sender);
