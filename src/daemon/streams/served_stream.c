#include "daemon/streams/served_stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/streams/options_json.h"
#include "wire/event_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Streams are many, so each decoder gets few threads. */
    FILE_THREADS = 4,
    /* Then the loop moves on, so that a fast file cannot keep it. */
    FIELDS_PER_TURN = 16,
};

const char *const served_stream_state_names[SERVED_STATES] = {"connecting", "waiting", "running",
                                                              "retrying",   "ended",   "failed"};

/* From half a millisecond to two seconds. */
static const struct histogram no_latencies = {.first_bound = 0.0005, .bounds = HISTOGRAM_MAX_BOUNDS};

struct served_stream {
    char name[MAX_NAME_BYTES + 1]; /* first, so that it leads back here */
    enum origin origin;
    int log_level;
    const struct backend_info *backend;
    struct stream *stream;
    json_t *options; /* as `status` shows them, which is most of its work */
    struct publisher publisher;
    struct fleet_sink *sink;
    double opened_at;
    uv_async_t wake;
    uv_timer_t hold_up;
    uint64_t fields, suspect_fields, motion_events;
    struct histogram latency, search_latency;
    bool played, closing, end_announced;
};

struct subscriber_counts {
    int subscribers, lossless, holding_up, taking_fields;
    struct demand of_sink;
};

static bool holds_up(const struct subscription *subscription, bool live) {
    return !live && subscription_is_lossless(subscription, live) && subscription_is_full(subscription);
}

static struct subscriber_counts count_subscribers(const struct served_stream *self, bool live) {
    struct subscriber_counts counts = {0};
    /* Whoever asked for an earlier file of this name may be gone, and would use this one up. */
    if (self->sink)
        counts.of_sink = self->sink->demand(self->sink, self->name, live ? 0 : self->opened_at);
    const struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher) {
        counts.subscribers++;
        counts.lossless += subscription_is_lossless(subscription, live);
        counts.taking_fields += subscription->terms.content != CONTENT_EVENTS;
        counts.holding_up += holds_up(subscription, live);
    }
    return counts;
}

static bool is_over(const struct stream_status *status) {
    return status->state == STREAM_ENDED || status->state == STREAM_FAILED;
}

/* A file waits for its first lossless subscriber, and again whenever it has no subscriber at all. */
static bool is_waiting(const struct served_stream *self, const struct subscriber_counts *counts, bool live) {
    return !live && !counts->of_sink.asked && !(self->played ? counts->subscribers : counts->lossless);
}

/* A dismissed client may never read its `bye`, so its subscriptions must not wait for it to close. */
static void clear_leavers(struct served_stream *self) {
    for (struct subscription *next = LIST_FIRST(&self->publisher.subscriptions); next;) {
        struct subscriber *subscriber = next->subscriber;
        next = LIST_NEXT(next, of_publisher);
        if (connection_is_leaving(subscriber->connection))
            subscriber_clear(subscriber);
    }
}

static void on_held_up(uv_timer_t *timer) {
    struct served_stream *self = timer->data;
    struct error reason;
    error_format(&reason, "too slow: it kept stream '%s' from other subscribers for %d s", self->name,
                 HOLD_UP_SECONDS);
    const struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
        if (holds_up(subscription, false))
            connection_dismiss(subscription->subscriber->connection, "too_slow", reason.text);
    clear_leavers(self);
}

/* The clock of a field's times can be set back. */
static void count_field(struct served_stream *self, const struct field *field) {
    double now = clock_unix();
    self->fields++;
    self->suspect_fields += field->suspect;
    histogram_add(&self->latency, fmax(0, now - field->time));
    histogram_add(&self->search_latency, fmax(0, now - field->decoded_time));
}

static void deliver_events(struct served_stream *self) {
    for (struct event event; stream_take_event(self->stream, &event);) {
        struct packet *packet = packet_from_json(wire_event_to_json(&event));
        struct subscription *subscription = NULL;
        LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
            subscription_push_event(subscription, packet);
        packet_release(packet);
        if (self->sink)
            self->sink->event(self->sink, &event);
        self->motion_events += event.kind == EVENT_MOTION_START;
    }
}

/* Returns false if no field is ready, or the file must wait. */
static bool deliver_field(struct served_stream *self) {
    struct field field;
    bool ready = stream_peek(self->stream, &field);
    bool live = stream_status(self->stream).live;
    struct subscriber_counts counts = count_subscribers(self, live);
    if (!ready || !counts.holding_up || counts.holding_up == counts.subscribers)
        uv_timer_stop(&self->hold_up);
    else if (!uv_is_active((uv_handle_t *)&self->hold_up))
        uv_timer_start(&self->hold_up, on_held_up, (uint64_t)(1000 * clock_scaled(HOLD_UP_SECONDS)), 0);
    if (is_waiting(self, &counts, live))
        return false;
    if (!self->played)
        stream_play(self->stream);
    self->played = true;
    if (!ready || counts.holding_up || (!live && !counts.subscribers && counts.of_sink.busy))
        return false;

    struct packet *packet =
        counts.taking_fields || counts.of_sink.for_fields ? packet_from_field(&field) : NULL;
    count_field(self, &field);
    if (packet && counts.of_sink.for_fields)
        self->sink->field(self->sink, &field, self->fields, packet, live);
    stream_pop(self->stream);
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
        subscription_push(subscription, packet, live);
    packet_release(packet);
    deliver_events(self);
    return true;
}

static json_t *describe_end(const struct served_stream *self, const char *state, const char *error) {
    return json_pack("{ss ss ss ss?}", "notice", "end", "stream", self->name, "state", state, "error", error);
}

static void announce_end(struct served_stream *self, const char *state, const char *error) {
    struct packet *notice = packet_from_json(describe_end(self, state, error));
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
        subscription_end(subscription, notice);
    packet_release(notice);
}

static enum served_stream_state state_of(const struct served_stream *self,
                                         const struct stream_status *status) {
    static const enum served_stream_state states[] = {[STREAM_CONNECTING] = SERVED_CONNECTING,
                                                      [STREAM_RUNNING] = SERVED_RUNNING,
                                                      [STREAM_RETRYING] = SERVED_RETRYING,
                                                      [STREAM_ENDED] = SERVED_ENDED,
                                                      [STREAM_FAILED] = SERVED_FAILED};
    struct subscriber_counts counts = count_subscribers(self, status->live);
    return status->state == STREAM_RUNNING && is_waiting(self, &counts, status->live) ? SERVED_WAITING
                                                                                      : states[status->state];
}

static void on_timer_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_wake_closed(uv_handle_t *handle) {
    struct served_stream *self = handle->data;
    uv_close((uv_handle_t *)&self->hold_up, on_timer_closed);
}

static void destroy(struct served_stream *self) {
    stream_destroy(self->stream);
    json_decref(self->options);
    uv_close((uv_handle_t *)&self->wake, on_wake_closed);
}

static void on_wake(uv_async_t *wake) {
    struct served_stream *self = wake->data;
    clear_leavers(self);
    int delivered = 0;
    while (delivered < FIELDS_PER_TURN && deliver_field(self))
        delivered++;
    if (delivered == FIELDS_PER_TURN)
        uv_async_send(wake);

    struct stream_status status = stream_status(self->stream);
    deliver_events(self);
    if (!is_over(&status))
        return;
    if (self->closing) {
        destroy(self);
        return;
    }
    if (status.state == STREAM_ENDED && !self->end_announced)
        log_about(self->name, LOG_LEVEL_INFO, "ended after %llu frames", (unsigned long long)status.frames);
    self->end_announced = true;
    struct error cause;
    stream_status_with_cause(self->stream, &cause);
    announce_end(self, served_stream_state_names[state_of(self, &status)],
                 status.state == STREAM_FAILED ? cause.text : NULL);
}

static void notify(void *wake) {
    uv_async_send(wake);
}

static void apply_log_level(struct served_stream *self, const struct stream_options *options, int level) {
    struct stream_options shown = *options;
    shown.log_level = self->log_level = level;
    log_set_level(self->name, (enum log_level)level);
    json_decref(self->options);
    self->options = options_to_json(&shown);
}

int served_stream_open(uv_loop_t *loop, const struct engine_set *engines, struct fleet_sink *sink,
                       const struct served_stream_config *config, struct served_stream **served,
                       struct error *error) {
    struct served_stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    snprintf(self->name, sizeof self->name, "%s", config->name);
    self->origin = config->origin;
    self->sink = sink;
    self->opened_at = clock_monotonic();
    self->latency = self->search_latency = no_latencies;
    apply_log_level(self, &config->spec->options, config->spec->options.log_level);
    self->publisher = (struct publisher){.stream = self->name, .wake = &self->wake};
    uv_async_init(loop, &self->wake, on_wake);
    uv_timer_init(loop, &self->hold_up);
    self->wake.data = self->hold_up.data = self;
    struct engine *engine = NULL;
    struct error no_gpu;
    int status = engine_set_pick(engines, config->spec->options.gpu, &engine, &no_gpu);
    self->backend = backend_info(engine_backend(engine));
    struct stream_config stream = {
        .name = config->name,
        .spec = config->spec,
        .refusal = status < 0 ? no_gpu.text : config->refusal,
        .epoch = config->epoch,
        .name_in_log = true,
        .file_threads = FILE_THREADS,
        .notify = notify,
        .context = &self->wake,
    };
    status = stream_start(engine, &stream, &self->stream, error);
    if (status < 0)
        destroy(self);
    else
        *served = self;
    return status;
}

const char *served_stream_name(const struct served_stream *served) {
    return served->name;
}

enum origin served_stream_origin(const struct served_stream *served) {
    return served->origin;
}

uint64_t served_stream_epoch(const struct served_stream *served) {
    return stream_status(served->stream).epoch;
}

bool served_stream_keep(struct served_stream *served, const struct served_stream_config *wanted) {
    struct stream_spec running = *stream_spec(served->stream);
    running.options.log_level = wanted->spec->options.log_level;
    if (memcmp(&running, wanted->spec, sizeof running) != 0 ||
        stream_status(served->stream).state == STREAM_FAILED)
        return false;
    served->origin = wanted->origin;
    stream_hurry(served->stream);
    return true;
}

bool served_stream_set_log_level(struct served_stream *served, int level) {
    if (level == served->log_level)
        return false;
    apply_log_level(served, &stream_spec(served->stream)->options, level);
    return true;
}

int served_stream_set(struct served_stream *served, json_t *options, struct error *error) {
    struct stream_options wanted = stream_spec(served->stream)->options;
    wanted.log_level = served->log_level;
    const int status = options_from_json(&wanted, options, error);
    if (status < 0)
        return status;
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
        if (!option_key_matches("log_level", json_object_iter_key(at)))
            return FAIL(error, EINVAL,
                        "only log_level can be set while a stream runs; for other options, change "
                        "the config and reload it, or remove the stream and add it again");
    served_stream_set_log_level(served, wanted.log_level);
    return 0;
}

bool served_stream_hand_over(struct served_stream *served, struct served_stream *heir) {
    if (served->end_announced)
        return false;
    while (!LIST_EMPTY(&served->publisher.subscriptions))
        subscription_move(LIST_FIRST(&served->publisher.subscriptions), &heir->publisher);
    return true;
}

enum served_stream_state served_stream_state(const struct served_stream *served) {
    struct stream_status status = stream_status(served->stream);
    return state_of(served, &status);
}

struct served_stream_stats served_stream_stats(const struct served_stream *served) {
    struct stream_status status = stream_status(served->stream);
    struct served_stream_stats stats = {
        .state = state_of(served, &status),
        .frames = status.frames,
        .dropped = status.dropped,
        .fields = served->fields,
        .suspect_fields = served->suspect_fields,
        .motion_events = served->motion_events,
        .reconnections = status.reconnections,
        .bytes = status.bytes,
        .bits_per_second = status.bits_per_second,
        .packets = status.packets,
        .packets_lost = status.packets_lost,
        .subscribers = (uint64_t)count_subscribers(served, status.live).subscribers,
        .latency = served->latency,
        .search_latency = served->search_latency,
    };
    memcpy(stats.name, served->name, sizeof stats.name);
    return stats;
}

static json_t *describe_traffic(const struct stream_status *status) {
    return json_pack("{ss? so? so? so?}", "transport", status->transport, "bit_rate",
                     status->bits_per_second ? json_integer((json_int_t)status->bits_per_second) : NULL,
                     "packets", status->packets ? json_integer((json_int_t)status->packets) : NULL,
                     "packets_lost", status->packets ? json_integer((json_int_t)status->packets_lost) : NULL);
}

json_t *served_stream_describe(const struct served_stream *served, bool with_options) {
    static const char *const origins[] = {NULL, "command_line", "config", "added", "fleet"};
    struct error cause;
    struct stream_status status = stream_status_with_cause(served->stream, &cause);
    bool retrying = status.state == STREAM_RETRYING;
    double retry_in = round(10 * fmax(0, status.retry_at - clock_monotonic())) / 10;
    json_t *described = json_pack(
        "{ss ss ss ss ss? so? sb sI sI sI sI sI si}", "name", served->name, "url", status.url, "origin",
        origins[served->origin], "state", served_stream_state_names[state_of(served, &status)], "error",
        retrying || status.state == STREAM_FAILED ? cause.text : NULL, "retry_in",
        retrying ? json_real(retry_in) : NULL, "live", status.live, "epoch", (json_int_t)status.epoch,
        "frames", (json_int_t)status.frames, "dropped", (json_int_t)status.dropped, "fields",
        (json_int_t)served->fields, "reconnections", (json_int_t)status.reconnections, "subscribers",
        count_subscribers(served, status.live).subscribers);
    json_object_update_new(described, describe_traffic(&status));
    const char *decoder = status.software_reason ? "software" : "nvdec";
    json_object_update_new(
        described, json_pack("{so? so? sb ss? ss? ss? so? sO*}", "width",
                             status.width ? json_integer(status.width) : NULL, "height",
                             status.height ? json_integer(status.height) : NULL, "suspect", status.suspect,
                             "codec", status.codec, "decoder", status.codec ? decoder : NULL,
                             "decoder_reason", status.software_reason, "gpu",
                             served->backend->gpu ? json_integer(served->backend->ordinal) : NULL, "options",
                             with_options ? served->options : NULL));
    return described;
}

json_t *served_stream_describe_end(const struct served_stream *served) {
    if (!served->end_announced)
        return NULL;
    struct error cause;
    const struct stream_status status = stream_status_with_cause(served->stream, &cause);
    json_t *notice = describe_end(served, served_stream_state_names[state_of(served, &status)],
                                  status.state == STREAM_FAILED ? cause.text : NULL);
    json_object_update_new(notice, json_pack("{sI sI}", "epoch", (json_int_t)status.epoch, "fields",
                                             (json_int_t)served->fields));
    return notice;
}

void served_stream_wake(struct served_stream *served) {
    uv_async_send(&served->wake);
}

static struct subscription *find_subscription(struct served_stream *self,
                                              const struct subscriber *subscriber) {
    struct subscription *subscription = LIST_FIRST(&self->publisher.subscriptions);
    while (subscription && subscription->subscriber != subscriber)
        subscription = LIST_NEXT(subscription, of_publisher);
    return subscription;
}

static void send_ongoing_starts(const struct served_stream *self, struct connection *connection) {
    for (int zone = 0; zone < MAX_ZONES; zone++) {
        const struct active_event *active_event = stream_active_event(self->stream, zone);
        if (!active_event)
            continue;
        struct event start = active_event->start;
        start.replayed = true;
        connection_send(connection, packet_from_json(wire_event_to_json(&start)));
    }
}

void served_stream_subscribe(struct served_stream *served, struct subscriber *subscriber,
                             struct terms terms) {
    struct subscription *existing = find_subscription(served, subscriber);
    const bool had_events = existing && existing->terms.content != CONTENT_FIELDS;
    if (existing) {
        existing->terms = terms;
        uv_async_send(&served->wake);
    } else {
        json_int_t epoch = (json_int_t)stream_status(served->stream).epoch;
        connection_send(subscriber->connection,
                        packet_from_json(json_pack("{ss ss sI}", "notice", "start", "stream", served->name,
                                                   "epoch", epoch)));
        subscription_open(subscriber, &served->publisher, terms);
    }
    if (terms.content != CONTENT_FIELDS && !had_events)
        send_ongoing_starts(served, subscriber->connection);
}

void served_stream_unsubscribe(struct served_stream *served, const struct subscriber *subscriber) {
    struct subscription *subscription = find_subscription(served, subscriber);
    if (subscription)
        subscription_close(subscription, false);
}

void served_stream_cancel(struct served_stream *served) {
    stream_cancel(served->stream);
    deliver_events(served);
}

void served_stream_close(struct served_stream *served) {
    served_stream_cancel(served);
    announce_end(served, "removed", NULL);
    while (!LIST_EMPTY(&served->publisher.subscriptions))
        subscription_close(LIST_FIRST(&served->publisher.subscriptions), true);
    served->closing = true;
    uv_async_send(&served->wake);
}
