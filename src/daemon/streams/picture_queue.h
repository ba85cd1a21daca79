/* What waits for one stream's pictures: snapshots, and the events of the subscribers that have asked for
 * pictures, which keep their order. Other subscribers never wait. The loop's thread. */
#pragma once

#include "daemon/socket/subscription.h"
#include "pipeline/streams/stream.h"

/* Fill in the first three, zero the rest, and call picture_queue_init(). The publisher is woken whenever a
 * picture has come. */
struct picture_queue {
    uv_loop_t *loop;
    struct stream *stream;
    struct publisher *publisher;
    TAILQ_HEAD(awaited_pictures, awaited_picture) events, snapshots;
    int fetching, fetching_snapshots;
    uint64_t events_added;
};

void picture_queue_init(struct picture_queue *queue);

/* Consumes the event, which is NULL if memory is short. */
void picture_queue_add_event(struct picture_queue *queue, json_t *event, uint64_t frame);

/* Calls `done` once, perhaps from here. It consumes `reply`, which is the reply without its result. */
void picture_queue_add_snapshot(struct picture_queue *queue, const struct picture_ask *ask, json_t *reply,
                                void (*done)(void *context, struct packet *reply), void *context);

/* Call these before a subscription starts to take pictures, and before it stops. The latter sends it the
 * events that it is waiting for. */
void picture_queue_join(const struct picture_queue *queue, struct subscription *subscription);
void picture_queue_leave(const struct picture_queue *queue, struct subscription *subscription);

bool picture_queue_is_empty(const struct picture_queue *queue);

/* Whether a file should wait. */
bool picture_queue_is_busy(const struct picture_queue *queue);

/* Sends all that waits, with the pictures that have come. */
void picture_queue_flush(struct picture_queue *queue);
