/* Takes the messages of several subjects from the library's thread, in their order. What does not fit is
 * lost. The calls belong to one thread. */
#pragma once

#include "fleet/nats/connection.h"

#include <pthread.h>
#include <sys/queue.h>

struct message_queue {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    STAILQ_HEAD(, queue_item) items;
    size_t bytes;
    bool closed;
    struct fleet_connection *conn;
    natsSubscription **subscriptions;
    size_t subscription_count;
};

void message_queue_open(struct message_queue *queue);

/* Fails as fleet_connection_result() does. */
int message_queue_subscribe(struct message_queue *queue, struct fleet_connection *conn, const char *subject,
                            struct error *error);
void message_queue_unsubscribe_all(struct message_queue *queue);

/* Returns NULL if none comes in time. */
natsMsg *message_queue_take(struct message_queue *queue, int timeout_ms);

/* Before its connection is closed. Until fleet_connection_close_library(), its memory must stay, as more may
 * arrive. */
void message_queue_close(struct message_queue *queue);
