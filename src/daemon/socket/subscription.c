#include "daemon/socket/subscription.h"

#include "base/integer.h"
#include "daemon/bounds.h"

#include <stdlib.h>

static void dismiss_for_memory(struct connection *connection) {
    connection_send(connection, NULL);
}

static void set_owed(struct subscription *self, size_t owed) {
    ssize_t change = (ssize_t)owed - (ssize_t)self->owed;
    self->owed = owed;
    connection_owe(self->subscriber->connection, change);
}

static void set_room(struct subscription *self, size_t room) {
    connection_want_room(self->subscriber->connection, (ssize_t)room - (ssize_t)self->room);
    self->room = room;
}

static struct packet *take_packet(struct subscription *self) {
    if (self->lost) {
        struct packet *gap =
            packet_from_json(json_pack("{ss ss sI}", "notice", "gap", "stream", self->publisher->stream,
                                       "lost", (json_int_t)self->lost));
        if (gap)
            self->lost = 0;
        return gap;
    }
    bool was_full = subscription_is_full(self);
    struct packet *packet = send_queue_pop(&self->queue);
    if (self->owed > self->queue.bytes)
        set_owed(self, self->queue.bytes);
    if (was_full && !subscription_is_full(self))
        wakeup_send(self->publisher->wake);
    return packet;
}

/* What has been written can no longer be replaced, so a paced lane holds only its newest field, and waits. */
static struct packet *next_packet(struct lane *lane) {
    struct subscription *self = (struct subscription *)lane;
    struct connection *connection = self->subscriber->connection;
    /* For a client that is behind, the fields of its other streams must be out of the way too. */
    const uint64_t fresh = self->lag ? connection_fresh_position(connection) : 0;
    if (self->lane.is_paced && self->queue.count &&
        !connection_has_read(connection, fresh > self->sent_until ? fresh : self->sent_until, lane))
        return NULL;
    lane->keeps_turn = self->lost; /* a gap goes with its field */
    struct packet *packet = take_packet(self);
    if (packet && !lane->keeps_turn)
        self->sent_until = connection_position(connection) + packet->size;
    return packet;
}

void subscription_open(struct subscriber *subscriber, struct publisher *publisher, struct terms terms) {
    struct subscription *self = malloc(sizeof *self);
    if (!self) {
        dismiss_for_memory(subscriber->connection);
        return;
    }
    *self = (struct subscription){.lane.next = next_packet,
                                  .subscriber = subscriber,
                                  .publisher = publisher,
                                  .terms = terms,
                                  .queue.holding = connection_holding(subscriber->connection)};
    LIST_INSERT_HEAD(&subscriber->subscriptions, self, of_subscriber);
    LIST_INSERT_HEAD(&publisher->subscriptions, self, of_publisher);
    wakeup_send(publisher->wake);
}

void subscription_move(struct subscription *subscription, struct publisher *publisher) {
    LIST_REMOVE(subscription, of_publisher);
    LIST_INSERT_HEAD(&publisher->subscriptions, subscription, of_publisher);
    subscription->publisher = publisher;
    wakeup_send(publisher->wake);
}

bool subscription_is_lossless(const struct subscription *subscription, bool live) {
    const enum delivery delivery = subscription->terms.delivery;
    return delivery == DELIVERY_LOSSLESS || (delivery == DELIVERY_AUTO && !live);
}

bool subscription_is_full(const struct subscription *subscription) {
    return subscription->queue.count >= SUBSCRIPTION_FIELDS ||
           subscription->queue.bytes >= SUBSCRIPTION_BYTES;
}

static void enqueue(struct subscription *self, struct packet *packet) {
    if (send_queue_push(&self->queue, packet_share(packet)))
        connection_wake_lane(self->subscriber->connection, &self->lane);
    else
        dismiss_for_memory(self->subscriber->connection);
}

/* Without being asked for the latest, it rides out a burst or a pause. One that has overflowed is too slow,
 * until it takes more than two fields for each that it misses. */
static void drop_stale(struct subscription *self) {
    const int change = subscription_is_full(self)                 ? SUBSCRIPTION_FIELDS
                       : self->lane.is_paced && self->queue.count ? 2
                                                                  : -1;
    self->lag = clamp_int(self->lag + change, 0, SUBSCRIPTION_FIELDS);
    self->lane.is_paced = self->terms.delivery != DELIVERY_AUTO || self->lag;
    for (; self->lane.is_paced && self->queue.count; self->lost++, self->publisher->lost++)
        packet_release(send_queue_pop(&self->queue));
}

void subscription_push(struct subscription *subscription, struct packet *field, bool live) {
    if (subscription->terms.content == CONTENT_EVENTS)
        return;
    bool lossless = subscription_is_lossless(subscription, live);
    if (lossless)
        subscription->lane.is_paced = false;
    else
        drop_stale(subscription);
    set_room(subscription, field && live ? field->size : 0); /* a file waits for its subscribers */
    enqueue(subscription, field);
    /* A file waits for a lossless subscriber; a camera cannot. */
    set_owed(subscription, lossless && live ? subscription->queue.bytes : 0);
}

/* Not through the queue, from which it could be dropped. */
void subscription_push_event(struct subscription *subscription, struct packet *event) {
    if (subscription->terms.content != CONTENT_FIELDS)
        connection_send(subscription->subscriber->connection, packet_share(event));
}

void subscription_end(struct subscription *subscription, struct packet *notice) {
    if (!subscription->ended)
        enqueue(subscription, notice);
    subscription->ended = true;
}

void subscription_close(struct subscription *subscription, bool deliver) {
    struct connection *connection = subscription->subscriber->connection;
    connection_forget_lane(connection, &subscription->lane);
    for (struct packet *packet = NULL; deliver && (packet = take_packet(subscription));)
        connection_send(connection, packet);
    set_owed(subscription, 0);
    set_room(subscription, 0);
    send_queue_clear(&subscription->queue);
    LIST_REMOVE(subscription, of_subscriber);
    LIST_REMOVE(subscription, of_publisher);
    wakeup_send(subscription->publisher->wake);
    free(subscription);
}

void subscriber_clear(struct subscriber *subscriber) {
    for (struct subscription *next = LIST_FIRST(&subscriber->subscriptions); next;) {
        struct subscription *subscription = next;
        next = LIST_NEXT(subscription, of_subscriber);
        subscription_close(subscription, false);
    }
}
