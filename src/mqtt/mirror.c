#include "mqtt/mirror.h"

#include "base/clock.h"
#include "base/integer.h"
#include "base/log.h"
#include "cli/upright_jpeg.h"
#include "mqtt/discovery.h"
#include "wire/json_members.h"
#include "wire/number_json.h"
#include "wire/open_events.h"

#include <libavutil/avstring.h>
#include <stdlib.h>

/* A daemon of a fleet has its cameras back only some time after it has started. */
static const double fleet_settling_seconds = 60;

/* Each of these is an object. Those that say so have topics as keys, and the rest have the names of cameras.
 */
struct mirror {
    const struct topic_roots *roots;
    struct broker *broker; /* or NULL */
    bool has_daemon;
    double settled_at; /* until then, a camera that is missing is only shown as away */
    json_t *streams;   /* entries of the status */
    json_t *moving;    /* objects whose keys are zones */
    json_t *pictures;  /* JPEG files, as strings */
    json_t *unsent_pictures;
    json_t *armed;    /* by topic: "ON" or "OFF", as it was last set or first found */
    json_t *retained; /* by topic: the payloads that the broker has, without the pictures */
};

struct mirror *mirror_create(const struct topic_roots *roots) {
    struct mirror *self = malloc(sizeof *self);
    if (self)
        *self = (struct mirror){roots,
                                .streams = json_object(),
                                .moving = json_object(),
                                .pictures = json_object(),
                                .unsent_pictures = json_object(),
                                .armed = json_object(),
                                .retained = json_object()};
    return self;
}

static struct topic topic_of(const struct mirror *self, const char *camera, const char *part) {
    return topic_of_camera(self->roots, camera, part, NULL, NULL);
}

static bool is_armed(const struct mirror *self, const char *camera) {
    return !member_is(self->armed, topic_of(self, camera, "armed").text, "OFF");
}

static void retain(struct mirror *self, const char *topic, const char *payload) {
    if (!self->broker || member_is(self->retained, topic, payload))
        return;
    broker_publish(self->broker, topic, payload, strlen(payload), true);
    if (*payload)
        json_object_set_new(self->retained, topic, json_string(payload));
    else
        json_object_del(self->retained, topic);
}

/* Adds the camera's topics to `wanted`, unless that is NULL. */
static void send_camera(struct mirror *self, const char *camera, json_t *wanted) {
    const json_t *stream = json_object_get(self->streams, camera);
    if (!stream || !self->broker)
        return;
    json_t *messages = json_object();
    discovery_describe(self->roots, stream, json_object_get(self->moving, camera), is_armed(self, camera),
                       messages);
    const char *topic = NULL;
    const json_t *payload = NULL;
    json_object_foreach(messages, topic, payload)
        retain(self, topic, json_string_value(payload));
    json_object_update_new(wanted, messages);
}

/* Whether it is that topic of some camera. */
static bool is_of_camera(const struct mirror *self, const char *topic, const char *part) {
    const char *rest = NULL;
    return av_strstart(topic, topic_of_machine(self->roots, "cameras/").text, &rest) &&
           !strcmp(rest + strcspn(rest, "/"), part);
}

/* A camera's picture goes when its switch does. How that was set is remembered, in case the camera comes
 * back. */
static void remove_topic(struct mirror *self, const char *topic) {
    if (clock_monotonic() < self->settled_at) {
        if (is_of_camera(self, topic, "/status"))
            retain(self, topic, "offline");
        return;
    }
    if (is_of_camera(self, topic, "/armed")) {
        struct topic picture;
        snprintf(picture.text, sizeof picture.text, "%.*spicture", (int)(strlen(topic) - strlen("armed")),
                 topic);
        broker_publish(self->broker, picture.text, "", 0, true);
    }
    retain(self, topic, "");
}

/* While the daemon is away nothing is known to be gone, and all is shown as unavailable. */
static void send_all(struct mirror *self) {
    const struct topic status = topic_of_machine(self->roots, "status");
    if (self->broker && self->has_daemon) {
        json_t *wanted = json_pack("{ss}", status.text, "");
        const char *key = NULL;
        const json_t *value = NULL;
        json_object_foreach(self->streams, key, value)
            send_camera(self, key, wanted);
        json_t *before = json_copy(self->retained);
        json_object_foreach(before, key, value)
            if (wanted && !json_object_get(wanted, key))
                remove_topic(self, key);
        json_decref(before);
        json_decref(wanted);
    }
    retain(self, status.text, self->has_daemon ? "online" : "offline");
}

static void send_all_anew(struct mirror *self) {
    json_object_update(self->unsent_pictures, self->pictures);
    send_all(self);
}

static void set_armed(struct mirror *self, const char *command_topic, const char *payload) {
    const char *camera = NULL;
    const json_t *stream = NULL;
    json_object_foreach(self->streams, camera, stream) {
        if (strcmp(topic_of_camera(self->roots, camera, "armed", "set", NULL).text, command_topic) != 0)
            continue;
        const bool arms = !av_strcasecmp(payload, "ON");
        if (!arms && av_strcasecmp(payload, "OFF") != 0) {
            log_warning("%s: a command for its switch is neither ON nor OFF", camera);
            return;
        }
        log_info("%s: %s", camera, arms ? "armed" : "disarmed");
        json_object_set_new(self->armed, topic_of(self, camera, "armed").text,
                            json_string(arms ? "ON" : "OFF"));
        send_camera(self, camera, NULL);
    }
}

/* A command that someone has had retained is an old one, and so is such a greeting from Home Assistant. */
static void on_message(void *mirror, const char *topic, const char *payload, bool is_retained) {
    struct mirror *self = mirror;
    if (!self->broker) {
        if (!is_retained)
            return;
        json_object_set_new(self->retained, topic, json_string_nocheck(payload));
        if (is_of_camera(self, topic, "/armed") && !json_object_get(self->armed, topic))
            json_object_set_new(self->armed, topic, json_string(payload));
    } else if (!is_retained && is_of_camera(self, topic, "/armed/set")) {
        set_armed(self, topic, payload);
    } else if (!is_retained && !strcmp(topic, topic_of_greeting(self->roots).text) &&
               !strcmp(payload, "online")) {
        for (void *at = json_object_iter(self->retained); at; at = json_object_iter_next(self->retained, at))
            json_object_iter_set_new(self->retained, at, json_string("?"));
        send_all_anew(self);
    }
}

struct broker_handler mirror_handler(struct mirror *mirror) {
    return (struct broker_handler){on_message, mirror};
}

int mirror_read_retained(struct mirror *mirror, struct broker *broker, struct error *error) {
    const struct topic_roots *roots = mirror->roots;
    const struct topic filters[] = {
        topic_of_config(roots, "+", "+"), topic_of_machine(roots, "cameras/+/status"),
        topic_of_machine(roots, "cameras/+/armed"), topic_of_machine(roots, "cameras/+/zones/+"),
        topic_of_machine(roots, "cameras/+/lines/+/+")};
    json_object_clear(mirror->retained);
    return broker_read_retained(broker, filters, COUNT_OF(filters), error);
}

void mirror_attach(struct mirror *mirror, struct broker *broker) {
    const struct topic_roots *roots = mirror->roots;
    mirror->broker = broker;
    broker_subscribe(broker, topic_of_machine(roots, "cameras/+/armed/set").text);
    broker_subscribe(broker, topic_of_greeting(roots).text);
    send_all_anew(mirror);
}

void mirror_detach(struct mirror *mirror) {
    mirror->broker = NULL;
}

static void forget_removed(json_t *by_camera, const json_t *streams) {
    const char *camera = NULL;
    const json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(by_camera, next, camera, value) if (!json_object_get(streams, camera))
        json_object_del(by_camera, camera);
}

void mirror_set_status(struct mirror *mirror, const json_t *status) {
    const json_t *streams = json_object_get(status, "streams");
    if (!mirror->has_daemon && json_object_get(status, "fleet"))
        mirror->settled_at = clock_monotonic() + fleet_settling_seconds;
    mirror->has_daemon = streams;
    if (streams) {
        json_object_clear(mirror->streams);
        for (size_t i = 0; i < json_array_size(streams); i++)
            json_object_set(mirror->streams, member_text(json_array_get(streams, i), "name"),
                            json_array_get(streams, i));
        forget_removed(mirror->pictures, mirror->streams);
        forget_removed(mirror->unsent_pictures, mirror->streams);
    } else {
        json_object_clear(mirror->moving);
    }
    send_all(mirror);
}

static void track(struct mirror *self, const char *camera, const json_t *event) {
    if (event_is_start(event) && !json_object_get(self->moving, camera))
        json_object_set_new(self->moving, camera, json_object());
    json_t *zones = json_object_get(self->moving, camera);
    if (event_is_start(event))
        json_object_set_new(zones, member_text(event, "zone"), json_true());
    if (event_is_end(event) && json_object_del(zones, member_text(event, "zone")) == 0 &&
        !json_object_size(zones))
        json_object_del(self->moving, camera);
}

/* The picture goes first, so that it is there for whatever the motion sets off. */
bool mirror_add_event(struct mirror *mirror, const json_t *event, const mvec_picture *picture) {
    const char *camera = member_text_or_empty(event, "stream");
    track(mirror, camera, event);
    if (!is_armed(mirror, camera))
        return true;
    uint8_t *upright =
        picture && !event_is_end(event) ? malloc(picture->size + UPRIGHT_JPEG_EXTRA_BYTES) : NULL;
    if (upright) {
        const size_t size = upright_jpeg_copy(upright, picture->data, picture->size, picture->rotation);
        json_t *file = json_stringn_nocheck((const char *)upright, size);
        free(upright);
        json_object_set(mirror->pictures, camera, file);
        json_object_set_new(mirror->unsent_pictures, camera, file);
        mirror_send_pictures(mirror);
    }
    if (mirror->has_daemon)
        send_camera(mirror, camera, NULL);
    char *text = mirror->broker ? json_dumps(event, JSON_COMPACT | WIRE_PRECISION) : NULL;
    if (text)
        broker_publish(mirror->broker, topic_of(mirror, camera, "events").text, text, strlen(text), false);
    free(text);
    return mirror->broker;
}

void mirror_send_pictures(struct mirror *mirror) {
    for (void *at = NULL; mirror->broker && !broker_is_behind(mirror->broker) &&
                          (at = json_object_iter(mirror->unsent_pictures));) {
        const json_t *file = json_object_iter_value(at);
        broker_publish(mirror->broker, topic_of(mirror, json_object_iter_key(at), "picture").text,
                       json_string_value(file), json_string_length(file), true);
        json_object_del(mirror->unsent_pictures, json_object_iter_key(at));
    }
}

void mirror_destroy(struct mirror *mirror) {
    if (!mirror)
        return;
    json_t *const objects[] = {mirror->streams,         mirror->moving, mirror->pictures,
                               mirror->unsent_pictures, mirror->armed,  mirror->retained};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        json_decref(objects[i]);
    free(mirror);
}
