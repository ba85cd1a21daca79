#include "daemon/streams/served_stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "daemon/streams/options_json.h"
#include "daemon/streams/picture_queue.h"
#include "daemon/streams/stream_view.h"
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
    const struct backend_info *backend;
    struct stream *stream;
    json_t *url, *options; /* as `status` shows them */
    struct publisher publisher;
    struct picture_queue pictures;
    struct fleet_sink *sink;
    double opened_at;
    struct wakeup wake;
    _Atomic double notified_at; /* or 0, once the loop has come to it */
    struct histogram *loop_waits;
    uv_timer_t hold_up;
    uint64_t fields, suspect_fields, motion_events;
    struct histogram latency, search_latency;
    bool had_subscriber, played, was_previewed, closing, end_announced;
};

struct subscriber_counts {
    int subscribers, active, lossless, holding_up, with_pictures, taking[FIELD_FORMS];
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
        counts.active += subscription->terms.delivery != DELIVERY_PASSIVE;
        counts.with_pictures += subscription->terms.pictures;
        counts.lossless += subscription_is_lossless(subscription, live);
        counts.taking[subscription->terms.form] +=
            subscription->terms.content != CONTENT_EVENTS && !subscription->terms.luma;
        counts.holding_up += holds_up(subscription, live);
    }
    return counts;
}

static bool is_over(const struct stream_status *status) {
    return status->state == STREAM_ENDED || status->state == STREAM_FAILED;
}

/* A file waits for its first lossless subscriber, and again whenever it has none but passive ones. */
static bool is_waiting(const struct served_stream *self, const struct subscriber_counts *counts, bool live) {
    return !live && !counts->of_sink.asked && !(self->played ? counts->active : counts->lossless);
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
        json_t *notice = wire_event_to_json(&event);
        struct packet *packet = packet_from_json(json_incref(notice));
        bool needs_picture = false;
        struct subscription *subscription = NULL;
        LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher) {
            needs_picture |= subscription->terms.pictures && subscription->terms.content != CONTENT_FIELDS;
            if (!subscription->terms.pictures)
                subscription_push_event(subscription, packet);
        }
        packet_release(packet);
        if (needs_picture)
            picture_queue_add_event(&self->pictures, notice, event.frame);
        else
            json_decref(notice);
        if (self->sink)
            self->sink->event(self->sink, &event);
        self->motion_events += event.kind == EVENT_MOTION_START;
    }
}

/* A snapshot has a file decode its first frames, which its first subscriber may then want pictures of. */
static bool wants_pictures(const struct served_stream *self) {
    const bool live = stream_status(self->stream).live;
    return count_subscribers(self, live).with_pictures || (self->was_previewed && !self->played);
}

/* Each subscriber gets memory of its own, as it could write to it. */
static void push_with_luma(struct served_stream *self, struct subscription *subscription,
                           const struct field *field, bool live) {
    const struct field shaped = wire_field_in_form(*field, subscription->terms.form);
    struct packet *packet = packet_from_field(&shaped);
    struct shared_memory memory = {0};
    struct error error;
    if (packet) {
        packet->shared_size = (size_t)field->width * (size_t)field->height;
        packet->descriptor = shared_memory_create(&memory, packet->shared_size, &error);
    }
    const bool is_whole = memory.data && stream_read_luma(self->stream, memory.data, &error) == 0;
    shared_memory_free(&memory, false);
    subscription_push(subscription, is_whole ? packet : NULL, live);
    packet_release(packet);
}

/* Returns false if no field is ready, or the file must wait. */
static bool deliver_field(struct served_stream *self) {
    struct field field;
    bool ready = stream_peek(self->stream, &field);
    bool live = stream_status(self->stream).live;
    struct subscriber_counts counts = count_subscribers(self, live);
    if (!ready || !counts.holding_up || counts.holding_up == counts.active)
        uv_timer_stop(&self->hold_up);
    else if (!uv_is_active((uv_handle_t *)&self->hold_up))
        uv_timer_start(&self->hold_up, on_held_up, (uint64_t)(1000 * clock_scaled(HOLD_UP_SECONDS)), 0);
    if (is_waiting(self, &counts, live))
        return false;
    if (!self->played)
        stream_play(self->stream);
    self->played = true;
    if (!ready || counts.holding_up || (!live && !counts.active && counts.of_sink.busy) ||
        (!live && picture_queue_is_busy(&self->pictures)))
        return false;

    count_field(self, &field);
    struct packet *packets[FIELD_FORMS] = {0};
    for (enum field_form form = 0; form < FIELD_FORMS; form++) {
        const struct field shaped = wire_field_in_form(field, form);
        if (counts.taking[form] || counts.of_sink.for_form[form])
            packets[form] = packet_from_field(&shaped);
        if (packets[form] && counts.of_sink.for_form[form])
            self->sink->field(self->sink, &field, self->fields, form, packets[form], live);
    }
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
        if (subscription->terms.luma && subscription->terms.content != CONTENT_EVENTS)
            push_with_luma(self, subscription, &field, live);
    stream_pop(self->stream);
    LIST_FOREACH(subscription, &self->publisher.subscriptions, of_publisher)
        if (!subscription->terms.luma)
            subscription_push(subscription, packets[subscription->terms.form], live);
    for (enum field_form form = 0; form < FIELD_FORMS; form++)
        packet_release(packets[form]);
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

static void destroy(struct served_stream *self) {
    stream_destroy(self->stream);
    json_decref(self->url);
    json_decref(self->options);
    wakeup_close(&self->wake);
    uv_close((uv_handle_t *)&self->hold_up, on_timer_closed);
}

static void on_wake(void *served) {
    struct served_stream *self = served;
    const double notified_at = atomic_exchange(&self->notified_at, 0);
    if (notified_at != 0)
        histogram_add(self->loop_waits, clock_monotonic() - notified_at);
    clear_leavers(self);
    const bool keeps_pictures = wants_pictures(self);
    if (keeps_pictures)
        stream_keep_pictures(self->stream, true); /* before a file is played */
    int delivered = 0;
    while (delivered < FIELDS_PER_TURN && deliver_field(self))
        delivered++;
    if (delivered == FIELDS_PER_TURN)
        wakeup_send(&self->wake);

    struct stream_status status = stream_status(self->stream);
    const bool is_drained = stream_is_drained(self->stream);
    deliver_events(self);
    if ((is_drained || !keeps_pictures) && picture_queue_is_empty(&self->pictures))
        stream_keep_pictures(self->stream, false);
    if (!is_over(&status))
        return;
    if (self->closing) {
        destroy(self);
        return;
    }
    if (status.state == STREAM_ENDED && !self->end_announced)
        log_about(self->name, LOG_LEVEL_INFO, "ended after %llu frames", (unsigned long long)status.frames);
    self->end_announced = true;
    struct stream_details details;
    stream_status_in_detail(self->stream, &details);
    announce_end(self, served_stream_state_names[state_of(self, &status)],
                 status.state == STREAM_FAILED ? details.cause.text : NULL);
}

static void notify(void *served) {
    struct served_stream *self = served;
    if (self->notified_at == 0)
        self->notified_at = clock_monotonic();
    wakeup_send(&self->wake);
}

/* Lists the keys that differ as NAME.KEY in `applied`, which may be NULL. */
static void show_options(struct served_stream *self, const struct stream_options *options, json_t *applied) {
    json_t *shown = options_to_json(options);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(shown, key, value)
        if (applied && !json_equal(value, json_object_get(self->options, key)))
            json_array_append_new(applied, json_sprintf("%s.%s", self->name, key));
    json_decref(self->options);
    self->options = shown;
    log_set_level(self->name, (enum log_level)options->log_level);
}

int served_stream_open(struct stream_host *host, const struct served_stream_config *config,
                       struct served_stream **served, struct error *error) {
    struct served_stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    snprintf(self->name, sizeof self->name, "%s", config->name);
    self->origin = config->origin;
    self->sink = config->origin == ORIGIN_TEMPORARY ? NULL : host->sink;
    self->loop_waits = &host->loop_waits;
    self->opened_at = clock_monotonic();
    self->latency = self->search_latency = no_latencies;
    self->url = json_string(config->spec->shown_url);
    show_options(self, &config->spec->options, NULL);
    self->publisher = (struct publisher){.stream = self->name, .wake = &self->wake};
    wakeup_open(&self->wake, host->wakeups, on_wake, self);
    uv_timer_init(host->loop, &self->hold_up);
    self->hold_up.data = self;
    struct engine *engine = NULL;
    struct error no_gpu;
    int status = engine_set_pick(host->engines, config->spec->options.gpu, &engine, &no_gpu);
    self->backend = backend_info(engine_backend(engine));
    struct stream_config stream = {
        .name = config->name,
        .spec = config->spec,
        .workers = host->workers,
        .refusal = status < 0 ? no_gpu.text : config->refusal,
        .epoch = config->epoch,
        .name_in_log = true,
        .file_threads = min_int(FILE_THREADS, host->cores),
        .notify = notify,
        .context = self,
    };
    status = stream_start(engine, &stream, &self->stream, error);
    if (status < 0) {
        destroy(self);
        return status;
    }
    self->pictures = (struct picture_queue){host->loop, self->stream, &self->publisher, .fetching = 0};
    picture_queue_init(&self->pictures);
    *served = self;
    return 0;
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

const struct stream_spec *served_stream_spec(const struct served_stream *served) {
    return stream_spec(served->stream);
}

/* A file that has ended is analysed again if that could give something else, and so is one that only a
 * snapshot has set going. */
bool served_stream_update(struct served_stream *served, const struct served_stream_config *wanted,
                          json_t *applied) {
    const struct stream_spec *running = stream_spec(served->stream);
    struct stream_options options = wanted->spec->options;
    const bool is_new_level = options.log_level != running->options.log_level;
    options.log_level = running->options.log_level;
    const bool differs = memcmp(&options, &running->options, sizeof options) != 0;
    const struct stream_status status = stream_status(served->stream);
    const bool is_outdated = status.state == STREAM_ENDED
                                 ? !url_is_stdin(running->url)
                                 : served->was_previewed && !served->played && status.repeatable;
    if (stream_spec_needs_restart(running, wanted->spec) || status.state == STREAM_FAILED ||
        (differs && is_outdated))
        return false;
    if (differs || is_new_level) {
        if (stream_configure(served->stream, &wanted->spec->options, &(struct error){0}) < 0)
            return false;
        show_options(served, &wanted->spec->options, applied);
    }
    served->origin = wanted->origin;
    stream_hurry(served->stream);
    return true;
}

bool served_stream_hand_over(struct served_stream *served, struct served_stream *heir) {
    if (served->end_announced)
        return false;
    for (struct subscription *each = NULL; (each = LIST_FIRST(&served->publisher.subscriptions));) {
        picture_queue_join(&heir->pictures, each);
        subscription_move(each, &heir->publisher);
    }
    return true;
}

enum overload served_stream_overload(const struct served_stream *served) {
    return stream_status(served->stream).overload;
}

enum served_stream_state served_stream_state(const struct served_stream *served) {
    struct stream_status status = stream_status(served->stream);
    return state_of(served, &status);
}

struct served_stream_stats served_stream_stats(const struct served_stream *served) {
    struct stream_details details;
    struct stream_status status = stream_status_in_detail(served->stream, &details);
    struct served_stream_stats stats = {
        .state = state_of(served, &status),
        .overload = status.overload,
        .frames = status.frames,
        .dropped = status.dropped,
        .fields = served->fields,
        .fields_lost = served->publisher.lost,
        .suspect_fields = served->suspect_fields,
        .motion_events = served->motion_events,
        .reconnections = status.reconnections,
        .faults = details.health.faults,
        .bytes = status.bytes,
        .bits_per_second = status.bits_per_second,
        .packets = status.packets,
        .packets_lost = status.packets_lost,
        .subscribers = (uint64_t)count_subscribers(served, status.live).subscribers,
        .latency = served->latency,
        .search_latency = served->search_latency,
        .lines = *stream_line_totals(served->stream),
    };
    memcpy(stats.name, served->name, sizeof stats.name);
    return stats;
}

void served_stream_view(const struct served_stream *served, struct stream_view *view) {
    memcpy(view->name, served->name, sizeof view->name);
    view->url = json_incref(served->url);
    view->options = json_incref(served->options);
    view->origin = served->origin;
    view->status = stream_status_in_detail(served->stream, &view->details);
    view->state = state_of(served, &view->status);
    view->gpu = served->backend->gpu ? served->backend->ordinal : -1;
    view->subscribers = count_subscribers(served, view->status.live).subscribers;
    view->lines = *stream_line_totals(served->stream);
    view->fields = served->fields;
    view->fields_lost = served->publisher.lost;
}

json_t *served_stream_describe_end(const struct served_stream *served) {
    if (!served->end_announced)
        return NULL;
    struct stream_details details;
    const struct stream_status status = stream_status_in_detail(served->stream, &details);
    json_t *notice = describe_end(served, served_stream_state_names[state_of(served, &status)],
                                  status.state == STREAM_FAILED ? details.cause.text : NULL);
    json_object_update_new(notice, json_pack("{sI sI}", "epoch", (json_int_t)status.epoch, "fields",
                                             (json_int_t)served->fields));
    return notice;
}

bool served_stream_is_abandoned(const struct served_stream *served) {
    return served->origin == ORIGIN_TEMPORARY && LIST_EMPTY(&served->publisher.subscriptions) &&
           (served->had_subscriber ||
            clock_monotonic() > served->opened_at + clock_scaled(TEMPORARY_SECONDS));
}

void served_stream_wake(struct served_stream *served) {
    wakeup_send(&served->wake);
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
    served->had_subscriber = true;
    const bool had_events = existing && existing->terms.content != CONTENT_FIELDS;
    const bool had_pictures = had_events && existing->terms.pictures;
    if (had_pictures && !(terms.pictures && terms.content != CONTENT_FIELDS))
        picture_queue_leave(&served->pictures, existing);
    if (existing) {
        existing->terms = terms;
        wakeup_send(&served->wake);
    } else {
        json_int_t epoch = (json_int_t)stream_status(served->stream).epoch;
        connection_send(subscriber->connection,
                        packet_from_json(json_pack("{ss ss sI}", "notice", "start", "stream", served->name,
                                                   "epoch", epoch)));
        subscription_open(subscriber, &served->publisher, terms);
    }
    if (!had_pictures && (existing = find_subscription(served, subscriber)))
        picture_queue_join(&served->pictures, existing);
    if (terms.content != CONTENT_FIELDS && !had_events)
        send_ongoing_starts(served, subscriber->connection);
}

void served_stream_unsubscribe(struct served_stream *served, const struct subscriber *subscriber) {
    struct subscription *subscription = find_subscription(served, subscriber);
    if (subscription)
        subscription_close(subscription, false);
}

int served_stream_check_picture(const struct served_stream *served, struct error *error) {
    struct stream_details details;
    const struct stream_status status = stream_status_in_detail(served->stream, &details);
    if (status.state == STREAM_RUNNING && !stream_is_drained(served->stream))
        return 0;
    return FAIL(error, ENODATA, "there is no picture of '%s', as it %s%s", served->name,
                status.state == STREAM_CONNECTING ? "is still connecting"
                : status.state == STREAM_RETRYING ? "is away: "
                : status.state == STREAM_FAILED   ? "has failed: "
                                                  : "has ended",
                details.cause.text);
}

/* The fields of a file that is waiting go on waiting. */
void served_stream_snapshot(struct served_stream *served, const struct picture_ask *ask, json_t *reply,
                            void (*done)(void *context, struct packet *reply), void *context) {
    if (!served->played) {
        served->was_previewed = true;
        stream_keep_pictures(served->stream, true);
        stream_play(served->stream);
    }
    picture_queue_add_snapshot(&served->pictures, ask, reply, done, context);
}

void served_stream_cancel(struct served_stream *served) {
    stream_cancel(served->stream);
    deliver_events(served);
    picture_queue_flush(&served->pictures);
}

void served_stream_close(struct served_stream *served) {
    served_stream_cancel(served);
    announce_end(served, "removed", NULL);
    while (!LIST_EMPTY(&served->publisher.subscriptions))
        subscription_close(LIST_FIRST(&served->publisher.subscriptions), true);
    served->closing = true;
    wakeup_send(&served->wake);
}
