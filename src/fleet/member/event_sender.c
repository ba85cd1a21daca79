#include "fleet/member/event_sender.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/records/event_log.h"
#include "fleet/records/store.h"
#include "wire/json_members.h"
#include "wire/number_json.h"

enum { MAX_WAITING = 50000 };

#define RETRY_SECONDS 0.25

struct waiting_event {
    STAILQ_ENTRY(waiting_event) link;
    char stream[MAX_NAME_BYTES + 1];
    uint64_t epoch;
    bool is_forbidden; /* the thread's */
    char *text;        /* the event, and any start that it ends, as a list; or NULL, to inherit */
};

/* The server answers what is forbidden with silence. If each of a stream's events waited for that, they could
 * come faster than they go. */
static void forbid_waiting(struct event_sender *self, const char *stream) {
    pthread_mutex_lock(&self->thread.lock);
    for (struct waiting_event *each = STAILQ_FIRST(&self->waiting); each; each = STAILQ_NEXT(each, link))
        each->is_forbidden |= !strcmp(each->stream, stream);
    pthread_mutex_unlock(&self->thread.lock);
}

/* Returns 1 if the server refuses it, as it would then stand in the way for ever. */
static int offer(struct event_sender *self, const struct waiting_event *waiting, json_t *list,
                 struct error *error) {
    struct fleet_connection *conn = &self->thread.conn;
    int status = fleet_connection_ensure(conn, error);
    if (status < 0)
        return status;
    status = list ? event_log_append(conn, waiting->stream, json_array_get(list, 0),
                                     json_array_get(list, json_array_size(list) - 1), error)
                  : event_log_end_before(conn, waiting->stream, waiting->epoch, error);
    if (status != -EBADMSG && status != -EPERM)
        return status;
    log_about(waiting->stream, LOG_LEVEL_ERROR, "%s", error->text);
    if (status == -EPERM) {
        forbid_waiting(self, waiting->stream);
        fleet_connection_reset(conn);
    }
    return 1;
}

/* Succeeds once it is stored, or counted as lost. An end is lost with its start. */
static int send_one(struct event_sender *self, const struct waiting_event *waiting, struct error *error) {
    json_t *list = waiting->text ? json_loads(waiting->text, 0, NULL) : NULL;
    if (waiting->text && !list)
        return FAIL_NO_MEMORY(error);
    const json_t *event = json_array_get(list, 0);
    const bool lacks_start = event_is_end(event) && open_events_remove(&self->refused, event);
    const int status = lacks_start || waiting->is_forbidden ? 1 : offer(self, waiting, list, error);
    if (status > 0)
        open_events_update(&self->refused, event);
    self->lost += status > 0;
    json_decref(list);
    return status < 0 ? status : 0;
}

static void drop_first(struct event_sender *self) {
    pthread_mutex_lock(&self->thread.lock);
    struct waiting_event *first = STAILQ_FIRST(&self->waiting);
    STAILQ_REMOVE_HEAD(&self->waiting, link);
    pthread_mutex_unlock(&self->thread.lock);
    --*(first->text ? &self->count : &self->inheritances);
    free(first->text);
    free(first);
}

static int send_waiting(struct event_sender *self, struct error *error) {
    for (;; drop_first(self)) {
        pthread_mutex_lock(&self->thread.lock);
        const struct waiting_event *first = STAILQ_FIRST(&self->waiting);
        pthread_mutex_unlock(&self->thread.lock);
        if (!first)
            return 0;
        int status = send_one(self, first, error);
        if (status < 0)
            return status;
    }
}

/* The events are worth more than their lifetime, so a refusal to change that stops nothing. */
static int set_up(struct event_sender *self, struct error *error) {
    struct fleet_connection *conn = &self->thread.conn;
    int status = store_ensure(conn, STORE_EVENTS, error);
    if (status < 0 || self->is_lifetime_refused)
        return status;
    status = store_apply_event_days(conn, error);
    if (status == 0 || status == -EAGAIN || status == -ENOENT)
        return status;
    log_error("the fleet's events: %s", error->text);
    self->is_lifetime_refused = true;
    if (status == -EACCES)
        fleet_connection_reset(conn);
    return 0;
}

static void run(struct fleet_thread *thread) {
    struct event_sender *self = (struct event_sender *)thread;
    bool is_set_up = false;
    while (!thread->stopping || (self->count && fleet_thread_may_linger(thread))) {
        struct error error;
        int status = fleet_connection_ensure(&thread->conn, &error);
        if (status >= 0 && !is_set_up)
            status = set_up(self, &error);
        if (status >= 0)
            status = send_waiting(self, &error);
        if (status == -EACCES)
            fleet_connection_reset(&thread->conn);
        is_set_up = status == 0;
        fleet_thread_report(thread, status == -ENOTCONN ? NULL : "the fleet's events", status, &error);
        if (status < 0)
            clock_sleep_until(clock_monotonic() + RETRY_SECONDS);
        else if (!thread->stopping)
            fleet_thread_sleep(thread, 1);
    }
}

int event_sender_start(struct event_sender *sender, const struct fleet_thread_config *config,
                       struct error *error) {
    *sender = (struct event_sender){0};
    STAILQ_INIT(&sender->waiting);
    return fleet_thread_start(&sender->thread, config, run, error);
}

/* Consumes the text. */
static bool enqueue(struct event_sender *self, const char *stream, uint64_t epoch, char *text) {
    struct waiting_event *waiting = malloc(sizeof *waiting);
    if (!waiting) {
        free(text);
        return false;
    }
    *waiting = (struct waiting_event){.epoch = epoch, .text = text};
    snprintf(waiting->stream, sizeof waiting->stream, "%s", stream);
    ++*(text ? &self->count : &self->inheritances);
    pthread_mutex_lock(&self->thread.lock);
    STAILQ_INSERT_TAIL(&self->waiting, waiting, link);
    pthread_mutex_unlock(&self->thread.lock);
    fleet_thread_wake(&self->thread);
    return true;
}

static bool has_room(struct event_sender *self) {
    self->overflowing &= self->count > MAX_WAITING / 2;
    if (self->count >= MAX_WAITING && !self->overflowing)
        log_error("the fleet's events: %d are waiting for NATS, and new ones are lost", MAX_WAITING);
    self->overflowing |= self->count >= MAX_WAITING;
    return self->count < MAX_WAITING;
}

void event_sender_send(struct event_sender *sender, json_t *event) {
    const bool is_end = event_is_end(event);
    json_object_del(event, "notice");
    json_t *start = is_end ? open_events_find(&sender->open, event) : NULL;
    json_t *list = (is_end ? start != NULL : has_room(sender)) ? json_pack("[O O*]", event, start) : NULL;
    char *text = list ? json_dumps(list, JSON_COMPACT | WIRE_PRECISION) : NULL;
    const bool is_kept = text && enqueue(sender, member_text_or_empty(event, "stream"), 0, text);
    sender->lost += !is_kept;
    if (is_kept || is_end)
        open_events_update(&sender->open, event);
    json_decref(list);
    json_decref(event);
}

void event_sender_inherit(struct event_sender *sender, const char *stream, uint64_t epoch) {
    if (sender->inheritances < MAX_WAITING)
        enqueue(sender, stream, epoch, NULL);
}

void event_sender_close(struct event_sender *sender) {
    fleet_thread_close(&sender->thread);
    while (!STAILQ_EMPTY(&sender->waiting))
        drop_first(sender);
    open_events_clear(&sender->open);
    open_events_clear(&sender->refused);
}
