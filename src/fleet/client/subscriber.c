#include "fleet/client/subscriber.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/client/client.h"
#include "fleet/records/cameras.h"
#include "wire/json_members.h"

enum { POLL_MS = 100, ASKING_SECONDS = 1, CHECKING_SECONDS = 5 };

static bool takes_events(const struct fleet_subscriber *self) {
    return self->config.ask == ASK_EVENTS;
}

static int take_event(struct consumer *consumer, natsMsg *message, uint64_t sequence, double time) {
    (void)sequence;
    struct fleet_subscriber *self = (struct fleet_subscriber *)consumer;
    char name[MAX_NAME_BYTES + 1];
    json_t *event = store_value_of(message);
    if (json_is_object(event) && time > self->replayed_until &&
        subject_name(natsMsg_GetSubject(message), name))
        stream_tracker_take_event(&self->tracker, name, event);
    json_decref(event);
    return 0;
}

static int subscribe_to(struct fleet_subscriber *self, const char *kind, struct error *error) {
    const struct fleet_settings *settings = self->config.settings;
    char wildcard[16];
    snprintf(wildcard, sizeof wildcard, "%s.*", kind);
    if (!self->config.names)
        return message_queue_subscribe(&self->queue, &self->conn, subject_of(settings, wildcard, NULL).text,
                                       error);
    int status = 0;
    for (const char *const *name = self->config.names; status == 0 && *name; name++)
        status =
            message_queue_subscribe(&self->queue, &self->conn, subject_of(settings, kind, *name).text, error);
    return status;
}

static int subscribe(struct fleet_subscriber *self, struct error *error) {
    message_queue_unsubscribe_all(&self->queue);
    int status = subscribe_to(self, "ends", error);
    if (status == 0 && !takes_events(self))
        status = subscribe_to(self, ask_name(self->config.ask), error);
    if (status < 0)
        message_queue_unsubscribe_all(&self->queue);
    return status;
}

static int ask(struct fleet_subscriber *self, struct error *error) {
    const char *wish = ask_name(self->config.ask);
    const char *const *name = self->config.names ? self->config.names : (const char *const[]){NULL, NULL};
    natsStatus status = NATS_OK;
    do
        status = natsConnection_PublishString(self->conn.nats,
                                              subject_of(self->config.settings, "ask", *name).text, wish);
    while (!status && *++name);
    return status ? fleet_connection_result(&self->conn, status, 0, "watch", error)
                  : fleet_connection_flush(&self->conn, "watch", error);
}

static const json_t *find_stream(const json_t *streams, const char *name) {
    for (size_t i = json_array_size(streams); i--;)
        if (member_is(json_array_get(streams, i), "name", name))
            return json_array_get(streams, i);
    return NULL;
}

static int start_streams(struct fleet_subscriber *self, const json_t *status, struct error *error) {
    const json_t *streams = json_object_get(status, "streams");
    int result = 0;
    for (const char *const *name = self->config.names; result == 0 && name && *name; name++) {
        const json_t *stream = find_stream(streams, *name);
        if ((result = stream_name_check(*name, error)) == 0 && !stream)
            result = FAIL(error, ENOENT, "there is no stream named '%s'", *name);
        /* A failure is told by the stream's end, but any other would only be silent. */
        if (member_text(stream, "error") && !member_is(stream, "state", "failed"))
            log_warning("%s: %s", *name, member_text(stream, "error"));
    }
    for (const char *const *name = self->config.names; result == 0 && name && *name; name++)
        stream_tracker_start(&self->tracker, *name, member_number(find_stream(streams, *name), "epoch"));
    for (size_t i = 0; !self->config.names && i < json_array_size(streams); i++)
        stream_tracker_start(&self->tracker, member_text(json_array_get(streams, i), "name"),
                             member_number(json_array_get(streams, i), "epoch"));
    json_t *ongoing = result == 0 && takes_events(self) ? self->status.ongoing : NULL;
    for (void *at = json_object_iter(ongoing); at; at = json_object_iter_next(ongoing, at)) {
        json_t *start = json_object_iter_value(at);
        json_object_set_new(start, "replayed", json_true());
        if (member_text(start, "stream"))
            stream_tracker_take_event(&self->tracker, member_text(start, "stream"), start);
    }
    return result;
}

/* The first daemon makes the events' stream. */
static int skip_old_events(void *consumer, struct error *error) {
    int status = consumer_skip(consumer, error);
    return status == -ENOENT ? 0 : status;
}

static void note_cameras(struct fleet_subscriber *self) {
    const struct bucket_cache *cache = &self->status.cameras;
    name_map_clear(&self->cameras, NULL);
    for (size_t i = 0; i < cache->records.count; i++)
        if (bucket_cache_at(cache, i)->kind == RECORD_CAMERA)
            name_map_ensure(&self->cameras, bucket_cache_at(cache, i)->name, 0);
    self->key_changes = cache->key_changes;
}

int fleet_subscriber_open(struct fleet_subscriber *subscriber, const struct fleet_subscriber_config *config,
                          struct error *error) {
    *subscriber = (struct fleet_subscriber){
        .events = {.conn = &subscriber->conn, .store = STORE_EVENTS, .take = take_event},
        .config = *config,
        .tracker = {.deliver = config->deliver, .context = config->context, .all = !config->names}};
    message_queue_open(&subscriber->queue);
    fleet_status_open(&subscriber->status, &subscriber->conn);
    json_t *fleet = NULL;
    int status = fleet_client_open(&subscriber->conn, config->settings, error);
    if (status == 0 && takes_events(subscriber))
        status = fleet_client_retry(&subscriber->conn, skip_old_events, &subscriber->events, error);
    if (status == 0)
        status = subscribe(subscriber, error); /* first, so that no removal is missed */
    if (status == 0)
        status = fleet_status_read(&subscriber->status, &fleet, error);
    if (status == 0)
        status = start_streams(subscriber, fleet, error);
    note_cameras(subscriber);
    json_decref(fleet);
    return status;
}

static int catch_up_with_events(struct fleet_subscriber *self, struct error *error) {
    int status = takes_events(self) ? consumer_catch_up(&self->events, error) : 0;
    if (status == -ESTALE || status == -ENOENT) {
        self->replayed_until = self->events.time;
        consumer_rewind(&self->events);
    }
    return status == -ENOENT ? 0 : status;
}

/* Seldom unless something has changed, as this can hold up the fields while NATS has no leader. */
static int end_removed(struct fleet_subscriber *self, struct error *error) {
    struct bucket_cache *cache = &self->status.cameras;
    consumer_poll(&cache->consumer, 0);
    if (cache->key_changes == self->key_changes && clock_monotonic() - self->checked_at < CHECKING_SECONDS)
        return 0;
    int status = bucket_cache_sync(cache, error);
    self->checked_at = clock_monotonic();
    if (status < 0 || cache->key_changes == self->key_changes)
        return status;
    for (size_t i = 0; i < self->cameras.count; i++) {
        const char *name = self->cameras.entries[i].name;
        if (camera_get(cache, name)->kind)
            continue;
        json_t *notice =
            json_pack("{ss ss ss sn}", "notice", "end", "stream", name, "state", "removed", "error");
        stream_tracker_take_end(&self->tracker, name, notice, false);
        json_decref(notice);
    }
    note_cameras(self);
    return 0;
}

static int refresh(struct fleet_subscriber *self, struct error *error) {
    int status = fleet_connection_ensure(&self->conn, error);
    if (status > 0 || (status == 0 && !self->queue.subscription_count))
        status = subscribe(self, error);
    if (status == 0)
        status = ask(self, error);
    if (status == 0)
        status = catch_up_with_events(self, error);
    if (status == 0)
        status = end_removed(self, error);
    if (status == -EACCES)
        return status;
    if (status < 0 && !self->is_away)
        log_warning("%s; still trying", error->text);
    self->is_away = status < 0;
    self->asked_at = clock_monotonic();
    return 0;
}

/* An end that must wait for its events is passed over, as it comes again. A removal does not. */
static void take_end(struct fleet_subscriber *self, const char *name, natsMsg *message) {
    json_t *notice = store_value_of(message);
    struct error unused;
    if (stream_tracker_would_end(&self->tracker, name, notice) &&
        (catch_up_with_events(self, &unused) == 0 || !json_object_get(notice, "fields")))
        stream_tracker_take_end(&self->tracker, name, notice, !takes_events(self));
    json_decref(notice);
}

int fleet_subscriber_poll(struct fleet_subscriber *subscriber, struct error *error) {
    if (clock_monotonic() - subscriber->asked_at >= ASKING_SECONDS && refresh(subscriber, error) < 0)
        return -EACCES;
    natsMsg *message = message_queue_take(&subscriber->queue, takes_events(subscriber) ? 0 : POLL_MS);
    if (takes_events(subscriber))
        consumer_poll(&subscriber->events, message ? 0 : POLL_MS);
    char name[MAX_NAME_BYTES + 1];
    const char *subject = natsMsg_GetSubject(message);
    if (message && subject_name(subject, name)) {
        if (!strcmp(subject, subject_of(subscriber->config.settings, "ends", name).text))
            take_end(subscriber, name, message);
        else
            stream_tracker_take_chunk(&subscriber->tracker, name, message);
    }
    natsMsg_Destroy(message);
    return 0;
}

void fleet_subscriber_close(struct fleet_subscriber *subscriber) {
    message_queue_close(&subscriber->queue);
    consumer_rewind(&subscriber->events);
    fleet_status_close(&subscriber->status);
    name_map_clear(&subscriber->cameras, NULL);
    fleet_client_close(&subscriber->conn);
    stream_tracker_free(&subscriber->tracker);
}
