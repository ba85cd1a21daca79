/* Hears what the fleet's clients ask of a daemon, and sends them its fields, its streams' ends and its
 * status. None of that is stored. The calls belong to one thread, and do not block. */
#pragma once

#include "base/name_map.h"
#include "fleet/ask.h"
#include "fleet/member/thread.h"
#include "fleet/nats/chunks.h"
#include "fleet/nats/subject.h"

#include <sys/queue.h>

struct field_sender {
    struct fleet_thread thread; /* first, so that it leads back here */
    struct subject status_subject;
    _Atomic uint64_t lost;
    atomic_bool has_news; /* of a stream that is newly asked for, or of room; the owner clears it */

    /* Under the lock. */
    STAILQ_HEAD(outbox, outgoing) fields, replies;
    size_t field_bytes, reply_bytes;
    struct name_map asks;       /* by stream; "" stands for all */
    struct name_map requesters; /* the subjects that wait for a status */
    bool awaits_ask;

    natsSubscription *subscriptions[3];
};

/* Close it after a failure too. */
int field_sender_start(struct field_sender *sender, const struct fleet_thread_config *config,
                       const char *daemon_id, struct error *error);

/* A bit for each enum ask. */
unsigned field_sender_asks(struct field_sender *sender, const char *stream);

/* By the monotonic clock. If it is not, the next ask counts as news. */
bool field_sender_is_asked_since(struct field_sender *sender, const char *stream, double since);

/* Whether a file should wait. */
bool field_sender_is_busy(struct field_sender *sender);

/* Copies the field's message. Where NATS does not keep up, the oldest are lost, and counted. */
void field_sender_send(struct field_sender *sender, enum ask ask, const char *stream,
                       struct chunk_label label, const uint8_t *bytes, size_t size, bool live);

/* Consumes the notice, and sends it after the fields. */
void field_sender_send_end(struct field_sender *sender, const char *stream, json_t *notice);

bool field_sender_has_requesters(struct field_sender *sender);

/* Any thread. Asks `describe` for a status only if someone waits for one. */
void field_sender_answer(struct field_sender *sender, json_t *(*describe)(void *context), void *context);

/* Its callbacks may run until fleet_connection_close_library(), so that comes between these two. */
void field_sender_close(struct field_sender *sender);
void field_sender_free(struct field_sender *sender);
