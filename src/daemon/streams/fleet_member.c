#include "daemon/streams/fleet_member.h"

#include "base/log.h"
#include "daemon/streams/fleet_cameras.h"
#include "fleet/member/event_sender.h"
#include "fleet/member/field_sender.h"
#include "fleet/member/lease_manager.h"
#include "wire/event_json.h"

enum { TICK_MS = 500, TICKS_BETWEEN_RETRIES = 10 };

struct fleet_member {
    struct fleet_sink sink; /* first, so that it leads back here */
    struct fleet_member_config config;
    struct stream_table *streams;
    struct fleet_settings settings;
    atomic_int capacity;
    struct lease_manager leases;
    struct event_sender events;
    struct field_sender fields;
    struct fleet_cameras cameras;
    struct fleet_connection editor; /* of the jobs that change streams; opened when first needed */
    atomic_bool has_answer_queued;
    uv_async_t wake;
    uv_timer_t timer;
    unsigned ticks;
    bool leaving;
    uint64_t left_at; /* the loop's clock */
};

static struct demand sink_demand(struct fleet_sink *sink, const char *stream, double since) {
    struct fleet_member *self = (struct fleet_member *)sink;
    const unsigned asks = field_sender_asks(&self->fields, stream);
    const bool for_vectors = asks >> ASK_FIELDS & 1;
    const bool for_objects = asks >> ASK_OBJECTS & 1;
    return (struct demand){.asked = asks && field_sender_is_asked_since(&self->fields, stream, since),
                           .for_form = {[FORM_VECTORS] = for_vectors, [FORM_OBJECTS] = for_objects},
                           .busy = (for_vectors || for_objects) && field_sender_is_busy(&self->fields)};
}

static void sink_field(struct fleet_sink *sink, const struct field *field, uint64_t sequence,
                       enum field_form form, const struct packet *packet, bool live) {
    struct fleet_member *self = (struct fleet_member *)sink;
    field_sender_send(&self->fields, form == FORM_OBJECTS ? ASK_OBJECTS : ASK_FIELDS, field->stream,
                      (struct chunk_label){field->epoch, sequence}, packet->bytes, packet->size, live);
}

static void sink_event(struct fleet_sink *sink, const struct event *event) {
    event_sender_send(&((struct fleet_member *)sink)->events, wire_event_to_json(event));
}

static void sink_opening(struct fleet_sink *sink, const char *stream, uint64_t epoch) {
    event_sender_inherit(&((struct fleet_member *)sink)->events, stream, epoch);
}

static void sink_removal(struct fleet_sink *sink, const char *stream, uint64_t epoch) {
    field_sender_send_end(&((struct fleet_member *)sink)->fields, stream,
                          json_pack("{ss ss ss sn sI}", "notice", "end", "stream", stream, "state", "removed",
                                    "error", "epoch", (json_int_t)epoch));
}

void fleet_member_reload(struct fleet_member *member, int capacity, const struct stream_changes *changes) {
    fleet_cameras_reload(&member->cameras, changes);
    if (atomic_exchange(&member->capacity, capacity) == capacity)
        return;
    log_info("the capacity is now %d", capacity);
    json_array_append_new(changes->applied, json_string("nats.capacity"));
}

int fleet_member_store_changes(struct fleet_member *member, const char *name, json_t *changes,
                               struct error *error) {
    struct fleet_connection *conn = &member->editor;
    int status =
        conn->settings ? 0 : fleet_connection_open(conn, &member->settings, FLEET_ROLE_DAEMON, error);
    if (status < 0) {
        fleet_connection_close(conn);
        *conn = (struct fleet_connection){0};
    }
    if (status == 0 && (status = fleet_connection_ensure(conn, error)) >= 0)
        status = camera_change(conn, name, changes, NULL, error);
    if (status == 0 || status == -EINVAL)
        return status;
    return FAIL(error, EIO, "cannot store the change in the fleet: %s", error->text);
}

void fleet_member_restart(struct fleet_member *member, const char *name, uint64_t epoch) {
    lease_manager_renew(&member->leases, name, epoch);
}

/* Again and again, as watchers come and go unseen; and only once the events are stored, which come first. */
static void repeat_ends(struct fleet_member *self) {
    for (int i = 0; !self->events.count && i < stream_table_count(self->streams); i++) {
        const struct served_stream *served = stream_table_at(self->streams, i);
        json_t *notice = field_sender_asks(&self->fields, served_stream_name(served))
                             ? served_stream_describe_end(served)
                             : NULL;
        if (notice)
            field_sender_send_end(&self->fields, served_stream_name(served), notice);
    }
}

static void on_tick(uv_timer_t *timer) {
    struct fleet_member *self = timer->data;
    lease_manager_keep_alive(&self->leases, self->capacity);
    repeat_ends(self);
    if (++self->ticks % TICKS_BETWEEN_RETRIES == 0)
        fleet_cameras_retry(&self->cameras);
}

struct answer {
    struct job job; /* first, so that it leads back here */
    struct fleet_member *member;
    json_t *status;
};

static bool add_own_part(void *answer) {
    const struct answer *self = answer;
    json_object_set_new(self->status, "obstacles", json_deep_copy(self->member->cameras.obstacles));
    json_object_set_new(self->status, "ongoing", json_deep_copy(self->member->events.open.starts));
    return false;
}

static json_t *describe_daemon(void *answer) {
    struct answer *self = answer;
    const struct fleet_member_config *config = &self->member->config;
    if ((self->status = config->describe_daemon(config->context)))
        job_queue_call(config->reporting, add_own_part, self);
    return self->status;
}

static void run_answer(struct job *job) {
    struct answer *self = (struct answer *)job;
    self->member->has_answer_queued = false;
    field_sender_answer(&self->member->fields, describe_daemon, self);
}

static void free_answer(struct job *job) {
    free(job);
}

static void answer_later(struct fleet_member *self) {
    struct answer *answer = !self->has_answer_queued && field_sender_has_requesters(&self->fields)
                                ? malloc(sizeof *answer)
                                : NULL;
    if (!answer)
        return;
    *answer = (struct answer){{.run = run_answer, .finish = free_answer}, self, NULL};
    self->has_answer_queued = true;
    job_queue_submit(self->config.reporting, &answer->job);
}

static void report_unsent_events(const struct fleet_member *self) {
    if (self->events.count)
        log_warning("events that NATS did not take in time, and that are lost: %" PRIu64, self->events.count);
}

static bool is_done(const struct fleet_thread *thread) {
    return !thread->started || thread->done;
}

static void go_on_leaving(struct fleet_member *self) {
    if (!is_done(&self->events.thread) || !is_done(&self->leases.thread) || !is_done(&self->fields.thread))
        return;
    report_unsent_events(self);
    uv_unref((uv_handle_t *)&self->wake); /* the library's thread may still send it */
}

static void on_wake(uv_async_t *wake) {
    struct fleet_member *self = wake->data;
    if (self->leaving) {
        if (uv_has_ref((uv_handle_t *)wake))
            go_on_leaving(self);
        return;
    }
    struct name_map leased_cameras;
    if (lease_manager_take_cameras(&self->leases, &leased_cameras))
        fleet_cameras_adopt(&self->cameras, &leased_cameras);
    answer_later(self);
    if (atomic_exchange(&self->fields.has_news, false))
        for (int i = 0; i < stream_table_count(self->streams); i++)
            served_stream_wake(stream_table_at(self->streams, i));
}

static void notify(void *wake) {
    uv_async_send(wake);
}

int fleet_member_check(const struct fleet_settings *settings, struct error *error) {
    struct fleet_connection conn;
    int status = fleet_connection_open(&conn, settings, FLEET_ROLE_DAEMON, error);
    fleet_connection_close(&conn);
    fleet_connection_close_library();
    return status;
}

int fleet_member_open(const struct fleet_member_config *config, struct fleet_member **member,
                      struct error *error) {
    struct fleet_member *self = *member = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->sink = (struct fleet_sink){sink_demand, sink_field, sink_event, sink_opening, sink_removal};
    self->config = *config;
    self->streams = config->streams;
    self->settings = *config->settings;
    self->capacity = self->settings.capacity;
    self->cameras = (struct fleet_cameras){config->changing, config->streams, config->defaults, &self->leases,
                                           .obstacles = json_object()};
    stream_table_set_sink(self->streams, &self->sink);
    uv_async_init(config->loop, &self->wake, on_wake);
    uv_timer_init(config->loop, &self->timer);
    self->wake.data = self->timer.data = self;
    uv_timer_start(&self->timer, on_tick, TICK_MS, TICK_MS);
    const struct fleet_thread_config threads = {&self->settings, notify, &self->wake};
    const struct random_id id = random_id();
    int status = event_sender_start(&self->events, &threads, error);
    if (status == 0)
        status = field_sender_start(&self->fields, &threads, id.text, error);
    return status < 0 ? status : lease_manager_start(&self->leases, &threads, id, error);
}

struct fleet_member_stats fleet_member_stats(struct fleet_member *member) {
    return (struct fleet_member_stats){.in_touch = !*fleet_thread_error(&member->leases.thread).text,
                                       .capacity = member->capacity,
                                       .cameras = (int)member->cameras.leased.count,
                                       .unassigned = member->leases.unassigned,
                                       .events_waiting = member->events.count,
                                       .events_lost = member->events.lost,
                                       .fields_lost = member->fields.lost};
}

json_t *fleet_member_describe(struct fleet_member *member) {
    const struct fleet_member_stats stats = fleet_member_stats(member);
    const struct error trouble = fleet_thread_error(&member->leases.thread);
    return json_pack("{ss ss ss? si si sI sI sI}", "name", member->settings.text[FLEET_NAME], "daemon",
                     member->leases.name, "error", *trouble.text ? trouble.text : NULL, "capacity",
                     stats.capacity, "cameras", stats.cameras, "events_waiting",
                     (json_int_t)stats.events_waiting, "events_lost", (json_int_t)stats.events_lost,
                     "fields_lost", (json_int_t)stats.fields_lost);
}

void fleet_member_leave(struct fleet_member *member) {
    member->leaving = true;
    member->left_at = uv_now(member->config.loop);
    uv_timer_stop(&member->timer);
    fleet_thread_stop(&member->events.thread);
    fleet_thread_stop(&member->fields.thread);
    fleet_thread_stop(&member->leases.thread);
    uv_async_send(&member->wake);
}

enum leaving fleet_member_check_leaving(struct fleet_member *member) {
    if (!uv_has_ref((uv_handle_t *)&member->wake))
        return LEAVING_IS_DONE;
    if (uv_now(member->config.loop) - member->left_at < FLEET_LINGER_SECONDS * 1000 + FLEET_TIMEOUT_MS)
        return LEAVING_GOES_ON;
    report_unsent_events(member);
    log_warning("stopping without waiting for NATS");
    return LEAVING_IS_GIVEN_UP;
}

void fleet_member_close(struct fleet_member *member) {
    lease_manager_close(&member->leases);
    event_sender_close(&member->events);
    field_sender_close(&member->fields);
    if (member->editor.settings)
        fleet_connection_close(&member->editor);
    fleet_connection_close_library();
    field_sender_free(&member->fields);
    uv_close((uv_handle_t *)&member->wake, NULL);
    uv_close((uv_handle_t *)&member->timer, NULL);
    uv_run(member->config.loop, UV_RUN_DEFAULT);
    fleet_cameras_free(&member->cameras);
    free(member);
}
