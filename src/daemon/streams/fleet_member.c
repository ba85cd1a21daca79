#include "daemon/streams/fleet_member.h"

#include "base/log.h"
#include "daemon/requests/status.h"
#include "daemon/streams/reconcile.h"
#include "fleet/member/event_sender.h"
#include "fleet/member/field_sender.h"
#include "fleet/member/lease_manager.h"
#include "wire/event_json.h"

enum { TICK_MS = 500, TICKS_BETWEEN_RETRIES = 10 };

struct fleet_member {
    struct fleet_sink sink; /* first, so that it leads back here */
    struct hub *hub;
    struct fleet_settings settings;
    int capacity;
    struct lease_manager leases;
    struct event_sender events;
    struct field_sender fields;
    json_t *leased_cameras;
    json_t *obstacles; /* why a camera that we hold has no served stream, by name */
    uv_async_t wake;
    uv_timer_t timer;
    unsigned ticks;
    bool leaving;
    uint64_t left_at; /* the loop's clock */
};

static uint64_t epoch_of(const json_t *camera) {
    return (uint64_t)json_integer_value(json_object_get(camera, "epoch"));
}

static struct demand sink_demand(struct fleet_sink *sink, const char *stream, double since) {
    struct fleet_member *self = (struct fleet_member *)sink;
    const enum ask ask = field_sender_ask(&self->fields, stream);
    return (struct demand){.asked = ask != ASK_NOTHING &&
                                    field_sender_is_asked_since(&self->fields, stream, since),
                           .for_fields = ask == ASK_FIELDS,
                           .busy = ask == ASK_FIELDS && field_sender_is_busy(&self->fields)};
}

static void sink_field(struct fleet_sink *sink, const struct field *field, uint64_t sequence,
                       const struct packet *packet, bool live) {
    struct fleet_member *self = (struct fleet_member *)sink;
    field_sender_send(&self->fields, field->stream, (struct chunk_label){field->epoch, sequence},
                      packet->bytes, packet->size, live);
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

/* `refusal` is empty unless the camera can only fail. */
static void make_spec(const struct fleet_member *self, json_t *camera, struct stream_spec *spec,
                      struct error *refusal) {
    const char *given = json_string_value(json_object_get(camera, "refusal"));
    int status = reconciler_make_spec(self->hub->reconciler, camera, spec, refusal);
    if (given || url_is_stdin(spec->url))
        error_format(refusal, "%s", given ? given : "a fleet's camera cannot be standard input");
    else if (status == 0)
        *refusal->text = '\0';
}

static void start_camera(struct fleet_member *self, const char *name, json_t *camera) {
    struct stream_spec spec;
    struct error refusal;
    struct error error;
    make_spec(self, camera, &spec, &refusal);
    const struct served_stream_config config = {name, &spec, ORIGIN_FLEET,
                                                *refusal.text ? refusal.text : NULL, epoch_of(camera)};
    const enum origin origin = hub_origin(self->hub, name);
    int status = origin == ORIGIN_FLEET ? hub_replace(self->hub, &config, &error)
                                        : hub_check_room(self->hub, name, &error);
    if (status == 0 && origin == ORIGIN_NONE && (status = hub_add(self->hub, &config, &error)) == 0)
        log_about(name, LOG_LEVEL_INFO, "taken from the fleet");
    if (status == 0) {
        json_object_del(self->obstacles, name);
        return;
    }
    if (origin == ORIGIN_FLEET)
        hub_remove(self->hub, name, &refusal);
    if (status == -EEXIST)
        error_format(&error, "the daemon %s has a stream of its own by that name", self->leases.name);
    if (!json_object_get(self->obstacles, name))
        log_about(name, LOG_LEVEL_ERROR, "the fleet's camera cannot start: %s", error.text);
    json_object_set_new(self->obstacles, name, json_string(error.text));
}

static void adopt(struct fleet_member *self, json_t *leased_cameras) {
    const char *name = NULL;
    json_t *camera = NULL;
    struct error unused;
    json_object_foreach(self->leased_cameras, name, camera) {
        if (json_object_get(leased_cameras, name))
            continue;
        json_object_del(self->obstacles, name);
        if (hub_origin(self->hub, name) == ORIGIN_FLEET)
            hub_remove(self->hub, name, &unused);
    }
    json_object_foreach(leased_cameras, name, camera) {
        if (epoch_of(camera) != epoch_of(json_object_get(self->leased_cameras, name)))
            start_camera(self, name, camera);
    }
    json_decref(self->leased_cameras);
    self->leased_cameras = leased_cameras;
}

/* Frames must not start again from 0 in the same epoch, so each new try has one of its own. */
static void retry_obstructed(struct fleet_member *self) {
    const char *name = NULL;
    json_t *camera = NULL;
    struct error unused;
    json_object_foreach(self->obstacles, name, camera) {
        if (hub_check_room(self->hub, name, &unused) == 0)
            lease_manager_renew(&self->leases, name, epoch_of(json_object_get(self->leased_cameras, name)));
    }
}

bool fleet_member_reload(struct fleet_member *member, int capacity, json_t *changed) {
    const bool is_new_capacity = member->capacity != capacity;
    member->capacity = capacity;
    const char *name = NULL;
    json_t *camera = NULL;
    json_object_foreach(member->leased_cameras, name, camera) {
        struct served_stream *served = NULL;
        struct stream_spec spec;
        struct error refusal;
        if (hub_find(member->hub, name, &served, &refusal) < 0)
            continue;
        if (served_stream_origin(served) != ORIGIN_FLEET) {
            start_camera(member, name, camera); /* which says what is in its way */
            continue;
        }
        make_spec(member, camera, &spec, &refusal);
        if (*refusal.text) {
            log_about(name, LOG_LEVEL_WARNING, "left as it is, as %s", refusal.text);
        } else if (!served_stream_keep(served,
                                       &(struct served_stream_config){name, &spec, ORIGIN_FLEET, NULL, 0})) {
            lease_manager_renew(&member->leases, name, epoch_of(camera));
            json_array_append_new(changed, json_string(name));
        }
    }
    if (is_new_capacity)
        log_info("the capacity is now %d", capacity);
    return is_new_capacity;
}

/* Again and again, as watchers come and go unseen; and only once the events are stored, which come first. */
static void repeat_ends(struct fleet_member *self) {
    for (int i = 0; !self->events.count && i < self->hub->stream_count; i++) {
        const struct served_stream *served = self->hub->streams[i];
        json_t *notice = field_sender_ask(&self->fields, served_stream_name(served))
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
        retry_obstructed(self);
}

static json_t *describe_daemon(void *member) {
    const struct fleet_member *self = member;
    json_t *status = hub_status(self->hub, true);
    json_object_set_new(status, "obstacles", json_deep_copy(self->obstacles));
    json_object_set_new(status, "ongoing", json_deep_copy(self->events.open));
    return status;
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
    json_t *leased_cameras = lease_manager_take_cameras(&self->leases);
    if (leased_cameras)
        adopt(self, leased_cameras);
    field_sender_answer(&self->fields, describe_daemon, self);
    if (atomic_exchange(&self->fields.has_news, false))
        for (int i = 0; i < self->hub->stream_count; i++)
            served_stream_wake(self->hub->streams[i]);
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

int fleet_member_open(struct hub *hub, const struct fleet_settings *settings, struct error *error) {
    struct fleet_member *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->sink = (struct fleet_sink){sink_demand, sink_field, sink_event, sink_opening, sink_removal};
    self->hub = hub;
    self->settings = *settings;
    self->capacity = settings->capacity;
    self->obstacles = json_object();
    hub->member = self;
    hub->sink = &self->sink;
    uv_async_init(hub->loop, &self->wake, on_wake);
    uv_timer_init(hub->loop, &self->timer);
    self->wake.data = self->timer.data = self;
    uv_timer_start(&self->timer, on_tick, TICK_MS, TICK_MS);
    const struct fleet_thread_config config = {&self->settings, notify, &self->wake};
    const struct random_id id = random_id();
    int status = event_sender_start(&self->events, &config, error);
    if (status == 0)
        status = field_sender_start(&self->fields, &config, id.text, error);
    return status < 0 ? status : lease_manager_start(&self->leases, &config, id, error);
}

struct fleet_member_vitals fleet_member_vitals(struct fleet_member *member) {
    return (struct fleet_member_vitals){.in_touch = !*fleet_thread_error(&member->leases.thread).text,
                                        .capacity = member->capacity,
                                        .cameras = (int)json_object_size(member->leased_cameras),
                                        .unassigned = member->leases.unassigned,
                                        .events_waiting = member->events.count,
                                        .events_lost = member->events.lost,
                                        .fields_lost = member->fields.lost};
}

json_t *fleet_member_describe(struct fleet_member *member) {
    const struct fleet_member_vitals vitals = fleet_member_vitals(member);
    const struct error trouble = fleet_thread_error(&member->leases.thread);
    return json_pack("{ss ss ss? si si sI sI sI}", "name", member->settings.text[FLEET_NAME], "daemon",
                     member->leases.name, "error", *trouble.text ? trouble.text : NULL, "capacity",
                     vitals.capacity, "cameras", vitals.cameras, "events_waiting",
                     (json_int_t)vitals.events_waiting, "events_lost", (json_int_t)vitals.events_lost,
                     "fields_lost", (json_int_t)vitals.fields_lost);
}

void fleet_member_leave(struct fleet_member *member) {
    member->leaving = true;
    member->left_at = uv_now(member->hub->loop);
    uv_timer_stop(&member->timer);
    fleet_thread_stop(&member->events.thread);
    fleet_thread_stop(&member->fields.thread);
    fleet_thread_stop(&member->leases.thread);
    uv_async_send(&member->wake);
}

enum leaving fleet_member_check_leaving(struct fleet_member *member) {
    if (!uv_has_ref((uv_handle_t *)&member->wake))
        return LEAVING_IS_DONE;
    if (uv_now(member->hub->loop) - member->left_at < FLEET_LINGER_SECONDS * 1000 + FLEET_TIMEOUT_MS)
        return LEAVING_GOES_ON;
    report_unsent_events(member);
    log_warning("stopping without waiting for NATS");
    return LEAVING_IS_GIVEN_UP;
}

void fleet_member_close(struct fleet_member *member) {
    lease_manager_close(&member->leases);
    event_sender_close(&member->events);
    field_sender_close(&member->fields);
    fleet_connection_close_library();
    field_sender_free(&member->fields);
    uv_close((uv_handle_t *)&member->wake, NULL);
    uv_close((uv_handle_t *)&member->timer, NULL);
    uv_run(member->hub->loop, UV_RUN_DEFAULT);
    json_decref(member->leased_cameras);
    json_decref(member->obstacles);
    free(member);
}
