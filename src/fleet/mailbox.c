#include "fleet/mailbox.h"

#include "base/clock.h"

enum { MAX_BYTES = 128 * 1024 * 1024, OVERHEAD_BYTES = 512 };

struct letter {
    STAILQ_ENTRY(letter) link;
    natsMsg *message;
};

static size_t size_of(const natsMsg *message) {
    return (size_t)natsMsg_GetDataLength(message) + OVERHEAD_BYTES;
}

static void on_message(natsConnection *nats, natsSubscription *subscription, natsMsg *message,
                       void *mailbox) {
    (void)nats, (void)subscription;
    struct mailbox *self = mailbox;
    pthread_mutex_lock(&self->lock);
    struct letter *letter = !self->closed && self->bytes < MAX_BYTES ? malloc(sizeof *letter) : NULL;
    if (letter) {
        letter->message = message;
        self->bytes += size_of(message);
        STAILQ_INSERT_TAIL(&self->letters, letter, link);
        pthread_cond_signal(&self->filled);
    } else {
        natsMsg_Destroy(message);
    }
    pthread_mutex_unlock(&self->lock);
}

void mailbox_open(struct mailbox *mailbox) {
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&mailbox->letters);
}

int mailbox_subscribe(struct mailbox *mailbox, const struct link *link, const char *subject,
                      struct error *error) {
    natsSubscription **more =
        reallocarray(mailbox->subscriptions, mailbox->subscription_count + 1, sizeof(natsSubscription *));
    if (!more)
        return FAIL_NO_MEMORY(error);
    mailbox->subscriptions = more;
    mailbox->link = link;
    const natsStatus status = natsConnection_Subscribe(&more[mailbox->subscription_count], link->nats,
                                                       subject, on_message, mailbox);
    mailbox->subscription_count += !status;
    return link_result(link, status, 0, "subscribe", error);
}

void mailbox_unsubscribe_all(struct mailbox *mailbox) {
    while (mailbox->subscription_count)
        link_unsubscribe(mailbox->link, mailbox->subscriptions[--mailbox->subscription_count]);
}

natsMsg *mailbox_take(struct mailbox *mailbox, int timeout_ms) {
    const struct timespec due = clock_timespec(clock_monotonic() + timeout_ms / 1e3);
    pthread_mutex_lock(&mailbox->lock);
    while (STAILQ_EMPTY(&mailbox->letters) && timeout_ms &&
           pthread_cond_clockwait(&mailbox->filled, &mailbox->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    struct letter *letter = STAILQ_FIRST(&mailbox->letters);
    natsMsg *message = letter ? letter->message : NULL;
    if (letter) {
        STAILQ_REMOVE_HEAD(&mailbox->letters, link);
        mailbox->bytes -= size_of(message);
    }
    pthread_mutex_unlock(&mailbox->lock);
    free(letter);
    return message;
}

void mailbox_close(struct mailbox *mailbox) {
    mailbox_unsubscribe_all(mailbox);
    pthread_mutex_lock(&mailbox->lock);
    mailbox->closed = true;
    pthread_mutex_unlock(&mailbox->lock);
    for (natsMsg *message = NULL; (message = mailbox_take(mailbox, 0));)
        natsMsg_Destroy(message);
    free(mailbox->subscriptions);
}
