#include "fleet/event_sender.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/store.h"
#include "wire/event_json.h"
#include "wire/number_json.h"

/* Some 30,000 events. */
enum { MAX_WAITING_BYTES = 32 * 1024 * 1024 };

#define RETRY_SECONDS 0.25
/* Each event carries the stream's unended starts, so that the next owner needs to read only the last. */
#define OPEN_HEADER "Mvec-Open"

struct waiting_event {
    STAILQ_ENTRY(waiting_event) link;
    char stream[MAX_NAME_BYTES + 1];
    uint64_t epoch;
    char *text, *id, *open; /* with no text, it asks to inherit */
    size_t bytes;
};

static const char *text_of(const json_t *event, const char *key) {
    const char *text = json_string_value(json_object_get(event, key));
    return text ? text : "";
}

static uint64_t number_of(const json_t *event, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(event, key));
}

static void free_texts(struct waiting_event *self) {
    free(self->text);
    free(self->id);
    free(self->open);
}

/* An end has its start's frame in its id, so that JetStream keeps one if two owners send it. */
static bool write_texts(struct waiting_event *self, const json_t *event, const json_t *start,
                        const json_t *open) {
    self->text = json_dumps(event, JSON_COMPACT | WIRE_PRECISION);
    self->open =
        json_object_size(open) ? json_dumps(open, JSON_COMPACT | JSON_ENSURE_ASCII | WIRE_PRECISION) : NULL;
    if (asprintf(&self->id, "%s%s.%" PRIu64 ".%" PRIu64,
                 subject_key(text_of(event, "event"), self->stream).text,
                 subject_key("", text_of(event, "zone")).text, number_of(event, "epoch"),
                 number_of(start ? start : event, "frame")) < 0)
        self->id = NULL;
    if (!self->text || !self->id)
        return false;
    self->bytes += strlen(self->text) + strlen(self->id) + (self->open ? strlen(self->open) : 0);
    return true;
}

static int store_event(const struct link *link, const struct waiting_event *event, struct error *error) {
    natsMsg *message = NULL;
    if (natsMsg_Create(&message, subject_of(link->settings, "events", event->stream).text, NULL, event->text,
                       (int)strlen(event->text)) ||
        natsMsgHeader_Set(message, "Nats-Msg-Id", event->id) ||
        (event->open && natsMsgHeader_Set(message, OPEN_HEADER, event->open))) {
        natsMsg_Destroy(message);
        message = NULL;
    }
    return store_append(link, message, "store an event", error);
}

static int end_for_former_owner(const struct link *link, const struct waiting_event *heir, json_t *open,
                                struct error *error) {
    int status = 0;
    for (void *at = NULL; status == 0 && (at = json_object_iter(open));) {
        json_t *start = json_incref(json_object_iter_value(at));
        json_object_del(open, json_object_iter_key(at));
        struct waiting_event end = *heir;
        if (json_is_object(start) && number_of(start, "epoch") < heir->epoch) {
            wire_event_interrupt(start, clock_unix());
            status =
                write_texts(&end, start, NULL, open) ? store_event(link, &end, error) : FAIL_NO_MEMORY(error);
        }
        free_texts(&end);
        json_decref(start);
    }
    return status;
}

static int inherit(const struct link *link, const struct waiting_event *heir, struct error *error) {
    natsMsg *last = NULL;
    jsErrCode code = 0;
    const natsStatus found =
        js_GetLastMsg(&last, link->jetstream, store_stream(link, STORE_EVENTS).text,
                      subject_of(link->settings, "events", heir->stream).text, NULL, &code);
    const char *text = NULL;
    json_t *open =
        last && natsMsgHeader_Get(last, OPEN_HEADER, &text) == NATS_OK ? json_loads(text, 0, NULL) : NULL;
    int status = found && code != JSNoMessageFoundErr ? link_result(link, found, code, "read an event", error)
                                                      : end_for_former_owner(link, heir, open, error);
    json_decref(open);
    natsMsg_Destroy(last);
    return status;
}

static void drop_first(struct event_sender *self) {
    pthread_mutex_lock(&self->worker.lock);
    struct waiting_event *first = STAILQ_FIRST(&self->waiting);
    STAILQ_REMOVE_HEAD(&self->waiting, link);
    pthread_mutex_unlock(&self->worker.lock);
    self->bytes -= first->bytes;
    self->count -= first->text != NULL;
    free_texts(first);
    free(first);
}

static int send_waiting(struct event_sender *self, struct error *error) {
    for (const struct link *link = &self->worker.link;; drop_first(self)) {
        pthread_mutex_lock(&self->worker.lock);
        const struct waiting_event *first = STAILQ_FIRST(&self->waiting);
        pthread_mutex_unlock(&self->worker.lock);
        if (!first)
            return 0;
        int status = first->text ? store_event(link, first, error) : inherit(link, first, error);
        /* One that is too large would stand in the way for ever. */
        if (status < 0 && status != -EMSGSIZE)
            return status;
        if (status < 0)
            log_about(first->stream, LOG_LEVEL_ERROR, "%s", error->text);
        self->lost += status < 0;
    }
}

static void run(struct worker *worker) {
    struct event_sender *self = (struct event_sender *)worker;
    bool is_set_up = false;
    for (bool is_last = false; !is_last;) {
        is_last = worker->stopping;
        if (is_last && natsConnection_Status(worker->link.nats) != NATS_CONN_STATUS_CONNECTED)
            return;
        struct error error;
        int status = link_ensure(&worker->link, &error);
        if (status >= 0 && !is_set_up)
            status = store_ensure(&worker->link, STORE_EVENTS, &error);
        if (status >= 0)
            status = send_waiting(self, &error);
        is_set_up = status == 0;
        if (status != -ENOTCONN) /* the keeper says so */
            worker_report(worker, "the fleet's events", status, &error);
        if (!worker->stopping && status < 0)
            clock_sleep_until(clock_monotonic() + RETRY_SECONDS);
        else if (!worker->stopping)
            worker_sleep(worker, 1);
    }
}

int event_sender_start(struct event_sender *sender, const struct worker_config *config, struct error *error) {
    *sender = (struct event_sender){.open = json_object()};
    STAILQ_INIT(&sender->waiting);
    return worker_start(&sender->worker, config, run, error);
}

static bool enqueue(struct event_sender *self, const char *stream, uint64_t epoch, const json_t *event,
                    const json_t *start) {
    struct waiting_event *waiting = malloc(sizeof *waiting);
    if (!waiting)
        return false;
    *waiting = (struct waiting_event){.epoch = epoch, .bytes = sizeof *waiting};
    snprintf(waiting->stream, sizeof waiting->stream, "%s", stream);
    if (event && !write_texts(waiting, event, start, json_object_get(self->open, stream))) {
        free_texts(waiting);
        free(waiting);
        return false;
    }
    self->bytes += waiting->bytes;
    self->count += event != NULL;
    pthread_mutex_lock(&self->worker.lock);
    STAILQ_INSERT_TAIL(&self->waiting, waiting, link);
    pthread_mutex_unlock(&self->worker.lock);
    worker_wake(&self->worker);
    return true;
}

static bool has_room(struct event_sender *self) {
    if (!self->overflowing && self->bytes >= MAX_WAITING_BYTES)
        log_error("the fleet's events: %" PRIu64 " are waiting for NATS, and new ones are lost", self->count);
    self->overflowing = self->bytes >= MAX_WAITING_BYTES / (self->overflowing ? 2 : 1);
    return !self->overflowing;
}

void event_sender_send(struct event_sender *sender, json_t *event) {
    const char *stream = text_of(event, "stream");
    const char *zone = text_of(event, "zone");
    const bool is_start = !strcmp(text_of(event, "event"), "motion_start");
    const bool is_end = !strcmp(text_of(event, "event"), "motion_end");
    json_object_del(event, "notice");
    if (!json_object_get(sender->open, stream))
        json_object_set_new(sender->open, stream, json_object());
    json_t *open = json_object_get(sender->open, stream);
    json_t *start = is_end ? json_incref(json_object_get(open, zone)) : NULL;
    const bool is_kept = is_end ? start != NULL : event && has_room(sender);
    if (is_start && is_kept)
        json_object_set(open, zone, event);
    if (is_end)
        json_object_del(open, zone);
    sender->lost += !is_kept || !enqueue(sender, stream, 0, event, start);
    if (!json_object_size(open))
        json_object_del(sender->open, stream);
    json_decref(start);
    json_decref(event);
}

void event_sender_inherit(struct event_sender *sender, const char *stream, uint64_t epoch) {
    if (has_room(sender))
        enqueue(sender, stream, epoch, NULL, NULL);
}

void event_sender_close(struct event_sender *sender) {
    worker_close(&sender->worker);
    while (!STAILQ_EMPTY(&sender->waiting))
        drop_first(sender);
    json_decref(sender->open);
}
