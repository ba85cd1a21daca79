#include "fleet/member/field_sender.h"

#include "base/clock.h"
#include "base/integer.h"
#include "wire/number_json.h"

#include <libavutil/avstring.h>
#include <math.h>

enum {
    ASK_SECONDS = 5,
    MAX_ASKS = 65536,
    MAX_REQUESTERS = 64,
    MAX_BYTES = 32 * 1024 * 1024,
    BUSY_BYTES = 2 * 1024 * 1024,
    /* A camera's field is of little use after this. */
    STALE_SECONDS = 2,
};

#define RETRY_SECONDS 0.25

enum kind { FIELD, END, STATUS };

struct outgoing {
    STAILQ_ENTRY(outgoing) link;
    enum kind kind;
    struct subject subject;
    struct chunk_label label;
    double stale_at;
    size_t size;
    uint8_t bytes[];
};

struct asks {
    double until[ASKS];
};

/* A bit for each enum ask. `asks` may be NULL. */
static unsigned asks_in_force(const struct asks *asks, double time) {
    unsigned bits = 0;
    for (enum ask ask = 0; asks && ask < ASKS; ask++)
        bits |= (unsigned)(asks->until[ask] > time) << ask;
    return bits;
}

static void tell_owner(struct field_sender *self) {
    self->has_news = true;
    self->thread.config.notify(self->thread.config.context);
}

/* Streams of other daemons are noted too, so that one that moves here is sent from its first field. */
static void on_ask(natsConnection *nats, natsSubscription *subscription, natsMsg *message, void *sender) {
    (void)nats, (void)subscription;
    struct field_sender *self = sender;
    const char *subject = natsMsg_GetSubject(message);
    char stream[MAX_NAME_BYTES + 1] = "";
    const bool is_valid = strchr(subject, '.') == strrchr(subject, '.') || subject_name(subject, stream);
    const double now = clock_monotonic();
    const char *wish = natsMsg_GetData(message);
    enum ask ask = ASK_EVENTS;
    while (ask < ASK_FIELDS && !(wish && av_strstart(wish, ask_name(ask), NULL)))
        ask++;
    pthread_mutex_lock(&self->thread.lock);
    const bool is_new = !(asks_in_force(name_map_find(&self->asks, stream), now) >> ask & 1);
    struct asks *asks = is_valid && (!is_new || self->asks.count < MAX_ASKS)
                            ? name_map_ensure(&self->asks, stream, sizeof *asks)
                            : NULL;
    if (asks)
        asks->until[ask] = now + ASK_SECONDS;
    const bool is_news = is_new || self->awaits_ask;
    self->awaits_ask = false;
    pthread_mutex_unlock(&self->thread.lock);
    if (is_news)
        tell_owner(self);
    natsMsg_Destroy(message);
}

/* Only to an inbox, or a watcher could have us write where it may not. */
static void on_status_request(natsConnection *nats, natsSubscription *subscription, natsMsg *message,
                              void *sender) {
    (void)nats, (void)subscription;
    struct field_sender *self = sender;
    const char *reply = natsMsg_GetReply(message);
    pthread_mutex_lock(&self->thread.lock);
    if (reply && av_strstart(reply, "_INBOX", NULL) && strlen(reply) < sizeof(struct subject) &&
        self->requesters.count < MAX_REQUESTERS)
        name_map_ensure(&self->requesters, reply, 0);
    pthread_mutex_unlock(&self->thread.lock);
    self->thread.config.notify(self->thread.config.context);
    natsMsg_Destroy(message);
}

static void unsubscribe(struct field_sender *self) {
    for (size_t i = 0; i < COUNT_OF(self->subscriptions); i++) {
        fleet_connection_unsubscribe(&self->thread.conn, self->subscriptions[i]);
        self->subscriptions[i] = NULL;
    }
}

static int stay_subscribed(struct field_sender *self, struct error *error) {
    struct fleet_connection *conn = &self->thread.conn;
    int status = fleet_connection_ensure(conn, error);
    if (status < 0 || (status == 0 && self->subscriptions[0]))
        return status;
    unsubscribe(self);
    const struct subject subjects[] = {subject_of(conn->settings, "ask", NULL),
                                       subject_of(conn->settings, "ask.*", NULL), self->status_subject};
    natsStatus made = NATS_OK;
    for (size_t i = 0; !made && i < COUNT_OF(subjects); i++)
        made = natsConnection_Subscribe(&self->subscriptions[i], conn->nats, subjects[i].text,
                                        i < 2 ? on_ask : on_status_request, self);
    status = made ? fleet_connection_result(conn, made, 0, "subscribe", error)
                  : fleet_connection_flush(conn, "subscribe", error);
    if (status < 0)
        unsubscribe(self);
    return status;
}

static void forget_old_asks(struct field_sender *self, double now) {
    pthread_mutex_lock(&self->thread.lock);
    for (size_t i = self->asks.count; i--;) {
        if (!asks_in_force(self->asks.entries[i].item, now))
            name_map_remove_at(&self->asks, i);
    }
    pthread_mutex_unlock(&self->thread.lock);
}

/* Under the lock. */
static struct outgoing *pop(struct field_sender *self, struct outbox *outbox) {
    struct outgoing *first = STAILQ_FIRST(outbox);
    if (first) {
        STAILQ_REMOVE_HEAD(outbox, link);
        *(first->kind == STATUS ? &self->reply_bytes : &self->field_bytes) -= sizeof *first + first->size;
    }
    return first;
}

/* Without a connection they are only thrown away. Returns false once there is none. */
static bool send_next(struct field_sender *self) {
    pthread_mutex_lock(&self->thread.lock);
    const bool was_busy = self->field_bytes >= BUSY_BYTES;
    struct outgoing *next = pop(self, STAILQ_EMPTY(&self->replies) ? &self->fields : &self->replies);
    const bool has_room_again = was_busy && self->field_bytes < BUSY_BYTES;
    pthread_mutex_unlock(&self->thread.lock);
    if (has_room_again)
        tell_owner(self);
    if (!next)
        return false;
    struct fleet_connection *conn = &self->thread.conn;
    struct error unused;
    const bool sent =
        natsConnection_Status(conn->nats) == NATS_CONN_STATUS_CONNECTED &&
        clock_monotonic() < next->stale_at &&
        chunks_send(conn, next->subject.text, next->label, next->bytes, next->size, &unused) == 0;
    self->lost += !sent && next->kind == FIELD;
    free(next);
    return true;
}

static void run(struct fleet_thread *thread) {
    struct field_sender *self = (struct field_sender *)thread;
    for (double checked_at = 0; !thread->stopping;) {
        const double now = clock_monotonic();
        if (now - checked_at >= RETRY_SECONDS) {
            struct error error;
            int status = stay_subscribed(self, &error);
            fleet_thread_report(thread, status == -ENOTCONN ? NULL : "the fleet's fields", status, &error);
            forget_old_asks(self, now);
            checked_at = clock_monotonic();
        }
        if (!send_next(self))
            fleet_thread_sleep(thread, RETRY_SECONDS);
    }
    unsubscribe(self);
}

int field_sender_start(struct field_sender *sender, const struct fleet_thread_config *config,
                       const char *daemon_id, struct error *error) {
    *sender = (struct field_sender){.status_subject = subject_of(config->settings, "status", daemon_id)};
    STAILQ_INIT(&sender->fields);
    STAILQ_INIT(&sender->replies);
    return fleet_thread_start(&sender->thread, config, run, error);
}

/* Under the lock. */
static unsigned asks_outlasting(const struct field_sender *self, const char *stream, double time) {
    return asks_in_force(name_map_find(&self->asks, ""), time) |
           asks_in_force(name_map_find(&self->asks, stream), time);
}

unsigned field_sender_asks(struct field_sender *sender, const char *stream) {
    pthread_mutex_lock(&sender->thread.lock);
    const unsigned asks = asks_outlasting(sender, stream, clock_monotonic());
    pthread_mutex_unlock(&sender->thread.lock);
    return asks;
}

bool field_sender_is_asked_since(struct field_sender *sender, const char *stream, double since) {
    pthread_mutex_lock(&sender->thread.lock);
    const bool is_fresh = asks_outlasting(sender, stream, since + ASK_SECONDS);
    sender->awaits_ask |= !is_fresh;
    pthread_mutex_unlock(&sender->thread.lock);
    return is_fresh;
}

bool field_sender_is_busy(struct field_sender *sender) {
    pthread_mutex_lock(&sender->thread.lock);
    const bool is_busy = sender->field_bytes >= BUSY_BYTES;
    pthread_mutex_unlock(&sender->thread.lock);
    return is_busy;
}

static void enqueue(struct field_sender *self, const struct outgoing *head, const void *bytes) {
    struct outgoing *outgoing = malloc(sizeof *outgoing + head->size);
    self->lost += !outgoing && head->kind == FIELD;
    if (!outgoing)
        return;
    *outgoing = *head;
    memcpy(outgoing->bytes, bytes, head->size);
    struct outbox *outbox = head->kind == STATUS ? &self->replies : &self->fields;
    size_t *waiting = head->kind == STATUS ? &self->reply_bytes : &self->field_bytes;
    pthread_mutex_lock(&self->thread.lock);
    for (struct outgoing *oldest = NULL; *waiting + head->size > MAX_BYTES && (oldest = pop(self, outbox));) {
        self->lost += oldest->kind == FIELD;
        free(oldest);
    }
    STAILQ_INSERT_TAIL(outbox, outgoing, link);
    *waiting += sizeof *outgoing + head->size;
    pthread_mutex_unlock(&self->thread.lock);
    fleet_thread_wake(&self->thread);
}

void field_sender_send(struct field_sender *sender, enum ask ask, const char *stream,
                       struct chunk_label label, const uint8_t *bytes, size_t size, bool live) {
    enqueue(sender,
            &(struct outgoing){.kind = FIELD,
                               .subject = subject_of(sender->thread.config.settings, ask_name(ask), stream),
                               .label = label,
                               .stale_at = live ? clock_monotonic() + STALE_SECONDS : INFINITY,
                               .size = size},
            bytes);
}

static void enqueue_text(struct field_sender *self, enum kind kind, struct subject subject,
                         const char *text) {
    if (text)
        enqueue(
            self,
            &(struct outgoing){.kind = kind, .subject = subject, .stale_at = INFINITY, .size = strlen(text)},
            text);
}

void field_sender_send_end(struct field_sender *sender, const char *stream, json_t *notice) {
    char *text = json_dumps(notice, JSON_COMPACT);
    enqueue_text(sender, END, subject_of(sender->thread.config.settings, "ends", stream), text);
    free(text);
    json_decref(notice);
}

bool field_sender_has_requesters(struct field_sender *sender) {
    pthread_mutex_lock(&sender->thread.lock);
    const bool has_any = sender->requesters.count;
    pthread_mutex_unlock(&sender->thread.lock);
    return has_any;
}

void field_sender_answer(struct field_sender *sender, json_t *(*describe)(void *context), void *context) {
    pthread_mutex_lock(&sender->thread.lock);
    struct name_map requesters = sender->requesters;
    sender->requesters = (struct name_map){0};
    pthread_mutex_unlock(&sender->thread.lock);
    json_t *status = requesters.count ? describe(context) : NULL;
    char *text = status ? json_dumps(status, JSON_COMPACT | WIRE_PRECISION) : NULL;
    for (size_t i = 0; i < requesters.count; i++)
        enqueue_text(sender, STATUS, subject_key(requesters.entries[i].name, NULL), text);
    free(text);
    json_decref(status);
    name_map_clear(&requesters, NULL);
}

void field_sender_close(struct field_sender *sender) {
    fleet_thread_close(&sender->thread);
}

void field_sender_free(struct field_sender *sender) {
    for (struct outgoing *next = NULL;
         (next = pop(sender, &sender->fields)) || (next = pop(sender, &sender->replies));)
        free(next);
    name_map_clear(&sender->asks, NULL);
    name_map_clear(&sender->requesters, NULL);
}
