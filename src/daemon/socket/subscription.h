/* What one client is still to receive of one stream. The loop's thread. */
#pragma once

#include "daemon/socket/connection.h"
#include "daemon/wakeup.h"
#include "wire/field_codec.h"

enum delivery { DELIVERY_AUTO, DELIVERY_LATEST, DELIVERY_LOSSLESS, DELIVERY_PASSIVE };

enum content { CONTENT_FIELDS, CONTENT_EVENTS, CONTENT_BOTH };

struct terms {
    enum delivery delivery;
    enum content content;
    enum field_form form;
    bool pictures, luma;
};

LIST_HEAD(subscription_list, subscription);

struct subscriber {
    struct connection *connection;
    struct subscription_list subscriptions;
};

/* The stream's side of its subscriptions. */
struct publisher {
    const char *stream;
    struct subscription_list subscriptions;
    struct wakeup *wake; /* sent when a subscription comes, goes or stops being full */
    uint64_t lost;       /* fields that have been dropped, summed over all subscriptions so far */
};

struct subscription {
    struct lane lane; /* first, so that it leads back here */
    struct subscriber *subscriber;
    struct publisher *publisher;
    LIST_ENTRY(subscription) of_subscriber, of_publisher;
    struct terms terms;
    struct send_queue queue;
    size_t owed;          /* the part of the queue that counts as the client's backlog */
    size_t room;          /* that it wants in the socket: the size of its latest field */
    uint64_t lost;        /* fields dropped from the head of the queue, and not yet reported */
    uint64_t sent_until;  /* where the last packet that was taken ends, in the client's input */
    uint64_t first_event; /* of those that have waited for pictures, the first that is for it */
    int lag;              /* rises as it misses fields, and falls as it takes them; 0 while it keeps up */
    bool ended;           /* the stream's `end` is queued or sent */
};

/* Dismisses the client if memory is short. */
void subscription_open(struct subscriber *subscriber, struct publisher *publisher, struct terms terms);

/* What is queued still goes out first. */
void subscription_move(struct subscription *subscription, struct publisher *publisher);

bool subscription_is_lossless(const struct subscription *subscription, bool live);
bool subscription_is_full(const struct subscription *subscription);

/* Each takes a reference of its own, if it wants such a packet. A NULL packet, which could not be allocated,
 * dismisses the client. */
void subscription_push(struct subscription *subscription, struct packet *field, bool live);
void subscription_push_event(struct subscription *subscription, struct packet *event);
void subscription_end(struct subscription *subscription, struct packet *notice);

/* With `deliver`, what is queued still goes out, ahead of anything that is sent later. */
void subscription_close(struct subscription *subscription, bool deliver);

/* Closes all of a client's subscriptions. */
void subscriber_clear(struct subscriber *subscriber);
