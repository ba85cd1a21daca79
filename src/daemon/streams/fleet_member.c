#include "daemon/streams/fleet_member.h"

#include "base/log.h"
#include "daemon/streams/options_json.h"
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
    int capacity;
    struct lease_manager leases;
    struct event_sender events;
    struct field_sender fields;
    struct name_map leased_cameras;
    json_t *obstacles; /* why a camera that we hold has no served stream, by name */
    uv_async_t wake;
    uv_timer_t timer;
    unsigned ticks;
    bool leaving;
    uint64_t left_at; /* the loop's clock */
};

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
static void make_spec(const struct fleet_member *self, const struct leased_camera *camera,
                      struct stream_spec *spec, struct error *refusal) {
    const char *given = camera->definition.refusal.text;
    int status = stream_spec_from_json(spec, self->config.defaults, camera->definition.json, refusal);
    if (*given || url_is_stdin(spec->url))
        error_format(refusal, "%s", *given ? given : "a fleet's camera cannot be standard input");
    else if (status == 0)
        *refusal->text = '\0';
}

static void start_camera(struct fleet_member *self, const char *name, const struct leased_camera *camera) {
    struct stream_spec spec;
    struct error refusal;
    struct error error;
    make_spec(self, camera, &spec, &refusal);
    const struct served_stream_config config = {name, &spec, ORIGIN_FLEET,
                                                *refusal.text ? refusal.text : NULL, camera->epoch};
    const enum origin origin = stream_table_origin(self->streams, name);
    int status = origin == ORIGIN_FLEET ? stream_table_replace(self->streams, &config, &error)
                                        : stream_table_check_room(self->streams, name, &error);
    if (status == 0 && origin == ORIGIN_NONE &&
        (status = stream_table_add(self->streams, &config, &error)) == 0)
        log_about(name, LOG_LEVEL_INFO, "taken from the fleet");
    if (status == 0) {
        json_object_del(self->obstacles, name);
        return;
    }
    if (origin == ORIGIN_FLEET)
        stream_table_remove(self->streams, name, &refusal);
    if (status == -EEXIST)
        error_format(&error, "the daemon %s has a stream of its own by that name", self->leases.name);
    if (!json_object_get(self->obstacles, name))
        log_about(name, LOG_LEVEL_ERROR, "the fleet's camera cannot start: %s", error.text);
    json_object_set_new(self->obstacles, name, json_string(error.text));
}

/* Takes over the map. */
static void adopt(struct fleet_member *self, const struct name_map *leased) {
    struct error unused;
    for (size_t i = 0; i < self->leased_cameras.count; i++) {
        const char *name = self->leased_cameras.entries[i].name;
        if (name_map_find(leased, name))
            continue;
        json_object_del(self->obstacles, name);
        if (stream_table_origin(self->streams, name) == ORIGIN_FLEET)
            stream_table_remove(self->streams, name, &unused);
    }
    for (size_t i = 0; i < leased->count; i++) {
        const struct leased_camera *camera = leased->entries[i].item;
        const struct leased_camera *before = name_map_find(&self->leased_cameras, leased->entries[i].name);
        if (!before || before->epoch != camera->epoch)
            start_camera(self, leased->entries[i].name, camera);
    }
    leased_cameras_clear(&self->leased_cameras);
    self->leased_cameras = *leased;
}

/* Frames must not start again from 0 in the same epoch, so each new try has one of its own. */
static void retry_obstructed(struct fleet_member *self) {
    struct error unused;
    for (void *at = json_object_iter(self->obstacles); at; at = json_object_iter_next(self->obstacles, at)) {
        const char *name = json_object_iter_key(at);
        const struct leased_camera *camera = name_map_find(&self->leased_cameras, name);
        if (camera && stream_table_check_room(self->streams, name, &unused) == 0)
            lease_manager_renew(&self->leases, name, camera->epoch);
    }
}

bool fleet_member_reload(struct fleet_member *member, int capacity, json_t *changed) {
    const bool is_new_capacity = member->capacity != capacity;
    member->capacity = capacity;
    for (size_t i = 0; i < member->leased_cameras.count; i++) {
        const char *name = member->leased_cameras.entries[i].name;
        const struct leased_camera *camera = member->leased_cameras.entries[i].item;
        struct served_stream *served = NULL;
        struct stream_spec spec;
        struct error refusal;
        if (stream_table_find(member->streams, name, &served, &refusal) < 0)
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
            lease_manager_renew(&member->leases, name, camera->epoch);
            json_array_append_new(changed, json_string(name));
        } else {
            served_stream_set_log_level(served, spec.options.log_level);
        }
    }
    if (is_new_capacity)
        log_info("the capacity is now %d", capacity);
    return is_new_capacity;
}

/* Again and again, as watchers come and go unseen; and only once the events are stored, which come first. */
static void repeat_ends(struct fleet_member *self) {
    for (int i = 0; !self->events.count && i < stream_table_count(self->streams); i++) {
        const struct served_stream *served = stream_table_at(self->streams, i);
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
    json_t *status = self->config.describe_daemon(self->config.context);
    json_object_set_new(status, "obstacles", json_deep_copy(self->obstacles));
    json_object_set_new(status, "ongoing", json_deep_copy(self->events.open.starts));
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
    struct name_map leased_cameras;
    if (lease_manager_take_cameras(&self->leases, &leased_cameras))
        adopt(self, &leased_cameras);
    field_sender_answer(&self->fields, describe_daemon, self);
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
    self->obstacles = json_object();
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
                                       .cameras = (int)member->leased_cameras.count,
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
    fleet_connection_close_library();
    field_sender_free(&member->fields);
    uv_close((uv_handle_t *)&member->wake, NULL);
    uv_close((uv_handle_t *)&member->timer, NULL);
    uv_run(member->config.loop, UV_RUN_DEFAULT);
    leased_cameras_clear(&member->leased_cameras);
    json_decref(member->obstacles);
    free(member);
}
