#include "daemon/membership.h"

#include "base/log.h"
#include "daemon/hub_status.h"
#include "daemon/roster.h"
#include "fleet/event_sender.h"
#include "fleet/field_sender.h"
#include "fleet/keeper.h"
#include "wire/event_json.h"

enum { TICK_MS = 500, TICKS_BETWEEN_RETRIES = 10 };

struct membership {
    struct tap tap; /* first, so that it leads back here */
    struct hub *hub;
    struct fleet_settings settings;
    int capacity;
    struct keeper keeper;
    struct event_sender events;
    struct field_sender fields;
    json_t *holdings;
    json_t *obstacles; /* why a camera that we hold has no channel, by name */
    uv_async_t wake;
    uv_timer_t timer;
    unsigned ticks;
    bool leaving;
    uint64_t left_at; /* the loop's clock */
};

static uint64_t epoch_of(const json_t *holding) {
    return (uint64_t)json_integer_value(json_object_get(holding, "epoch"));
}

static struct demand tap_demand(struct tap *tap, const char *stream, double since) {
    struct membership *self = (struct membership *)tap;
    const enum ask ask = field_sender_ask(&self->fields, stream);
    return (struct demand){.asked = ask != ASK_NOTHING &&
                                    field_sender_is_asked_since(&self->fields, stream, since),
                           .for_fields = ask == ASK_FIELDS,
                           .busy = ask == ASK_FIELDS && field_sender_is_busy(&self->fields)};
}

static void tap_field(struct tap *tap, const struct field *field, uint64_t sequence,
                      const struct packet *packet, bool live) {
    struct membership *self = (struct membership *)tap;
    field_sender_send(&self->fields, field->stream, (struct piece_label){field->epoch, sequence},
                      packet->bytes, packet->size, live);
}

static void tap_event(struct tap *tap, const struct event *event) {
    event_sender_send(&((struct membership *)tap)->events, wire_event_to_json(event));
}

static void tap_opening(struct tap *tap, const char *stream, uint64_t epoch) {
    event_sender_inherit(&((struct membership *)tap)->events, stream, epoch);
}

static void tap_removal(struct tap *tap, const char *stream, uint64_t epoch) {
    field_sender_send_end(&((struct membership *)tap)->fields, stream,
                          json_pack("{ss ss ss sn sI}", "notice", "end", "stream", stream, "state", "removed",
                                    "error", "epoch", (json_int_t)epoch));
}

/* `refusal` is empty unless the camera can only fail. */
static void make_spec(const struct membership *self, json_t *holding, struct stream_spec *spec,
                      struct error *refusal) {
    const char *given = json_string_value(json_object_get(holding, "refusal"));
    int status = roster_make_spec(self->hub->roster, holding, spec, refusal);
    if (given || url_is_stdin(spec->url))
        error_format(refusal, "%s", given ? given : "a fleet's camera cannot be standard input");
    else if (status == 0)
        *refusal->text = '\0';
}

static void start_camera(struct membership *self, const char *name, json_t *holding) {
    struct stream_spec spec;
    struct error refusal;
    struct error error;
    make_spec(self, holding, &spec, &refusal);
    const struct channel_config config = {name, &spec, ORIGIN_FLEET, *refusal.text ? refusal.text : NULL,
                                          epoch_of(holding)};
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
        error_format(&error, "the daemon %s has a stream of its own by that name", self->keeper.name);
    if (!json_object_get(self->obstacles, name))
        log_about(name, LOG_LEVEL_ERROR, "the fleet's camera cannot start: %s", error.text);
    json_object_set_new(self->obstacles, name, json_string(error.text));
}

static void adopt(struct membership *self, json_t *holdings) {
    const char *name = NULL;
    json_t *holding = NULL;
    struct error unused;
    json_object_foreach(self->holdings, name, holding) {
        if (json_object_get(holdings, name))
            continue;
        json_object_del(self->obstacles, name);
        if (hub_origin(self->hub, name) == ORIGIN_FLEET)
            hub_remove(self->hub, name, &unused);
    }
    json_object_foreach(holdings, name, holding) {
        if (epoch_of(holding) != epoch_of(json_object_get(self->holdings, name)))
            start_camera(self, name, holding);
    }
    json_decref(self->holdings);
    self->holdings = holdings;
}

/* Frames must not start again from 0 in the same epoch, so each new try has one of its own. */
static void retry_obstructed(struct membership *self) {
    const char *name = NULL;
    json_t *holding = NULL;
    struct error unused;
    json_object_foreach(self->obstacles, name, holding) {
        if (hub_check_room(self->hub, name, &unused) == 0)
            keeper_renew(&self->keeper, name, epoch_of(json_object_get(self->holdings, name)));
    }
}

bool membership_reload(struct membership *membership, int capacity, json_t *changed) {
    const bool is_new_capacity = membership->capacity != capacity;
    membership->capacity = capacity;
    const char *name = NULL;
    json_t *holding = NULL;
    json_object_foreach(membership->holdings, name, holding) {
        struct channel *channel = NULL;
        struct stream_spec spec;
        struct error refusal;
        if (hub_find(membership->hub, name, &channel, &refusal) < 0)
            continue;
        if (channel_origin(channel) != ORIGIN_FLEET) {
            start_camera(membership, name, holding); /* which says what is in its way */
            continue;
        }
        make_spec(membership, holding, &spec, &refusal);
        if (*refusal.text) {
            log_about(name, LOG_LEVEL_WARNING, "left as it is, as %s", refusal.text);
        } else if (!channel_keep(channel, &(struct channel_config){name, &spec, ORIGIN_FLEET, NULL, 0})) {
            keeper_renew(&membership->keeper, name, epoch_of(holding));
            json_array_append_new(changed, json_string(name));
        }
    }
    if (is_new_capacity)
        log_info("the capacity is now %d", capacity);
    return is_new_capacity;
}

/* Again and again, as watchers come and go unseen; and only once the events are stored, which come first. */
static void repeat_ends(struct membership *self) {
    for (int i = 0; !self->events.count && i < self->hub->channel_count; i++) {
        const struct channel *channel = self->hub->channels[i];
        json_t *notice =
            field_sender_ask(&self->fields, channel_name(channel)) ? channel_describe_end(channel) : NULL;
        if (notice)
            field_sender_send_end(&self->fields, channel_name(channel), notice);
    }
}

static void on_tick(uv_timer_t *timer) {
    struct membership *self = timer->data;
    keeper_vouch(&self->keeper, self->capacity);
    repeat_ends(self);
    if (++self->ticks % TICKS_BETWEEN_RETRIES == 0)
        retry_obstructed(self);
}

static json_t *describe_daemon(void *membership) {
    const struct membership *self = membership;
    json_t *status = hub_status(self->hub, true);
    json_object_set_new(status, "obstacles", json_deep_copy(self->obstacles));
    json_object_set_new(status, "ongoing", json_deep_copy(self->events.open));
    return status;
}

static void report_unsent_events(const struct membership *self) {
    if (self->events.count)
        log_warning("events that NATS did not take in time, and that are lost: %" PRIu64, self->events.count);
}

static bool is_done(const struct worker *worker) {
    return !worker->started || worker->done;
}

static void go_on_leaving(struct membership *self) {
    if (!is_done(&self->events.worker) || !is_done(&self->keeper.worker) || !is_done(&self->fields.worker))
        return;
    report_unsent_events(self);
    uv_unref((uv_handle_t *)&self->wake); /* the library's thread may still send it */
}

static void on_wake(uv_async_t *wake) {
    struct membership *self = wake->data;
    if (self->leaving) {
        if (uv_has_ref((uv_handle_t *)wake))
            go_on_leaving(self);
        return;
    }
    json_t *holdings = keeper_take_holdings(&self->keeper);
    if (holdings)
        adopt(self, holdings);
    field_sender_answer(&self->fields, describe_daemon, self);
    if (atomic_exchange(&self->fields.has_news, false))
        for (int i = 0; i < self->hub->channel_count; i++)
            channel_wake(self->hub->channels[i]);
}

static void notify(void *wake) {
    uv_async_send(wake);
}

int membership_check(const struct fleet_settings *settings, struct error *error) {
    struct link link;
    int status = link_open(&link, settings, LINK_OF_DAEMON, error);
    link_close(&link);
    link_close_library();
    return status;
}

int membership_open(struct hub *hub, const struct fleet_settings *settings, struct error *error) {
    struct membership *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->tap = (struct tap){tap_demand, tap_field, tap_event, tap_opening, tap_removal};
    self->hub = hub;
    self->settings = *settings;
    self->capacity = settings->capacity;
    self->obstacles = json_object();
    hub->membership = self;
    hub->tap = &self->tap;
    uv_async_init(hub->loop, &self->wake, on_wake);
    uv_timer_init(hub->loop, &self->timer);
    self->wake.data = self->timer.data = self;
    uv_timer_start(&self->timer, on_tick, TICK_MS, TICK_MS);
    const struct worker_config config = {&self->settings, notify, &self->wake};
    const struct random_id id = random_id();
    int status = event_sender_start(&self->events, &config, error);
    if (status == 0)
        status = field_sender_start(&self->fields, &config, id.text, error);
    return status < 0 ? status : keeper_start(&self->keeper, &config, id, error);
}

struct membership_vitals membership_vitals(struct membership *membership) {
    return (struct membership_vitals){.in_touch = !*worker_trouble(&membership->keeper.worker).text,
                                      .capacity = membership->capacity,
                                      .cameras = (int)json_object_size(membership->holdings),
                                      .unassigned = membership->keeper.unassigned,
                                      .events_waiting = membership->events.count,
                                      .events_lost = membership->events.lost,
                                      .fields_lost = membership->fields.lost};
}

json_t *membership_describe(struct membership *membership) {
    const struct membership_vitals vitals = membership_vitals(membership);
    const struct error trouble = worker_trouble(&membership->keeper.worker);
    return json_pack("{ss ss ss? si si sI sI sI}", "name", membership->settings.text[FLEET_NAME], "daemon",
                     membership->keeper.name, "error", *trouble.text ? trouble.text : NULL, "capacity",
                     vitals.capacity, "cameras", vitals.cameras, "events_waiting",
                     (json_int_t)vitals.events_waiting, "events_lost", (json_int_t)vitals.events_lost,
                     "fields_lost", (json_int_t)vitals.fields_lost);
}

void membership_leave(struct membership *membership) {
    membership->leaving = true;
    membership->left_at = uv_now(membership->hub->loop);
    uv_timer_stop(&membership->timer);
    worker_stop(&membership->events.worker);
    worker_stop(&membership->fields.worker);
    worker_stop(&membership->keeper.worker);
    uv_async_send(&membership->wake);
}

enum leaving membership_check_leaving(struct membership *membership) {
    if (!uv_has_ref((uv_handle_t *)&membership->wake))
        return LEAVING_IS_DONE;
    if (uv_now(membership->hub->loop) - membership->left_at < WORKER_LINGER_SECONDS * 1000 + LINK_TIMEOUT_MS)
        return LEAVING_GOES_ON;
    report_unsent_events(membership);
    log_warning("stopping without waiting for NATS");
    return LEAVING_IS_GIVEN_UP;
}

void membership_close(struct membership *membership) {
    keeper_close(&membership->keeper);
    event_sender_close(&membership->events);
    field_sender_close(&membership->fields);
    link_close_library();
    field_sender_free(&membership->fields);
    uv_close((uv_handle_t *)&membership->wake, NULL);
    uv_close((uv_handle_t *)&membership->timer, NULL);
    uv_run(membership->hub->loop, UV_RUN_DEFAULT);
    json_decref(membership->holdings);
    json_decref(membership->obstacles);
    free(membership);
}
