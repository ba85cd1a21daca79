/* Takes the messages of several subjects from the library's thread, in their order. What does not fit is
 * lost. The calls belong to one thread. */
#pragma once

#include "fleet/link.h"

#include <pthread.h>
#include <sys/queue.h>

struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    STAILQ_HEAD(, letter) letters;
    size_t bytes;
    bool closed;
    const struct link *link;
    natsSubscription **subscriptions;
    size_t subscription_count;
};

void mailbox_open(struct mailbox *mailbox);

/* Fails as link_result() does. */
int mailbox_subscribe(struct mailbox *mailbox, const struct link *link, const char *subject,
                      struct error *error);
void mailbox_unsubscribe_all(struct mailbox *mailbox);

/* Returns NULL if none comes in time. */
natsMsg *mailbox_take(struct mailbox *mailbox, int timeout_ms);

/* Before its link is closed. Until link_close_library(), its memory must stay, as more may arrive. */
void mailbox_close(struct mailbox *mailbox);
