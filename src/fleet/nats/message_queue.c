#include "fleet/nats/message_queue.h"

#include "base/clock.h"

enum { MAX_BYTES = 128 * 1024 * 1024, OVERHEAD_BYTES = 512 };

struct queue_item {
    STAILQ_ENTRY(queue_item) link;
    natsMsg *message;
};

static size_t size_of(const natsMsg *message) {
    return (size_t)natsMsg_GetDataLength(message) + OVERHEAD_BYTES;
}

static void on_message(natsConnection *nats, natsSubscription *subscription, natsMsg *message, void *queue) {
    (void)nats, (void)subscription;
    struct message_queue *self = queue;
    pthread_mutex_lock(&self->lock);
    struct queue_item *item = !self->closed && self->bytes < MAX_BYTES ? malloc(sizeof *item) : NULL;
    if (item) {
        item->message = message;
        self->bytes += size_of(message);
        STAILQ_INSERT_TAIL(&self->items, item, link);
        pthread_cond_signal(&self->filled);
    } else {
        natsMsg_Destroy(message);
    }
    pthread_mutex_unlock(&self->lock);
}

void message_queue_open(struct message_queue *queue) {
    *queue = (struct message_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&queue->items);
}

int message_queue_subscribe(struct message_queue *queue, struct fleet_connection *conn, const char *subject,
                            struct error *error) {
    natsSubscription **more =
        reallocarray(queue->subscriptions, queue->subscription_count + 1, sizeof(natsSubscription *));
    if (!more)
        return FAIL_NO_MEMORY(error);
    queue->subscriptions = more;
    queue->conn = conn;
    const natsStatus status =
        natsConnection_Subscribe(&more[queue->subscription_count], conn->nats, subject, on_message, queue);
    queue->subscription_count += !status;
    return fleet_connection_result(conn, status, 0, "subscribe", error);
}

void message_queue_unsubscribe_all(struct message_queue *queue) {
    while (queue->subscription_count)
        fleet_connection_unsubscribe(queue->conn, queue->subscriptions[--queue->subscription_count]);
}

natsMsg *message_queue_take(struct message_queue *queue, int timeout_ms) {
    const struct timespec due = clock_timespec(clock_monotonic() + timeout_ms / 1e3);
    pthread_mutex_lock(&queue->lock);
    while (STAILQ_EMPTY(&queue->items) && timeout_ms &&
           pthread_cond_clockwait(&queue->filled, &queue->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    struct queue_item *item = STAILQ_FIRST(&queue->items);
    natsMsg *message = item ? item->message : NULL;
    if (item) {
        STAILQ_REMOVE_HEAD(&queue->items, link);
        queue->bytes -= size_of(message);
    }
    pthread_mutex_unlock(&queue->lock);
    free(item);
    return message;
}

void message_queue_close(struct message_queue *queue) {
    message_queue_unsubscribe_all(queue);
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    for (natsMsg *message = NULL; (message = message_queue_take(queue, 0));)
        natsMsg_Destroy(message);
    free(queue->subscriptions);
}
