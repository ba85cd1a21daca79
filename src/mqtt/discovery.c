#include "mqtt/discovery.h"

#include "config.h"
#include "options/zones.h"
#include "wire/json_members.h"

#include <stdlib.h>

struct camera_messages {
    const struct topic_roots *roots;
    const char *camera;
    json_t *states, *configs;
};

/* Consumes the payload, and returns the topic. */
static json_t *add_state(const struct camera_messages *self, const char *part, const char *place,
                         const char *side, json_t *payload) {
    const struct topic topic = topic_of_camera(self->roots, self->camera, part, place, side);
    json_object_set_new(self->states, topic.text, payload);
    return json_string(topic.text);
}

/* The switch and the last picture are of use while the camera is away, too. */
static json_t *availability(const struct camera_messages *self, bool needs_camera) {
    json_t *topics = json_pack("[{ss}]", "topic", topic_of_machine(self->roots, "status").text);
    if (needs_camera)
        json_array_append_new(
            topics, json_pack("{ss}", "topic",
                              topic_of_camera(self->roots, self->camera, "status", NULL, NULL).text));
    return topics;
}

/* Consumes `own`, which has the keys that are particular to the entity. */
static void add_entity(const struct camera_messages *self, const char *component, struct topic id,
                       bool needs_camera, json_t *own) {
    const char *machine = self->roots->name;
    json_object_update_new(
        own, json_pack("{so so ss s{s[s] ss ss ss ss} s{ss ss}}", "unique_id",
                       json_sprintf("%s-%s", topic_id("mvecd", machine, NULL, NULL).text, id.text),
                       "availability", availability(self, needs_camera), "availability_mode", "all", "device",
                       "identifiers", topic_id("mvecd", machine, self->camera, NULL).text, "name",
                       self->camera, "manufacturer", "mvecd", "model", "Camera", "sw_version",
                       PACKAGE_VERSION, "origin", "name", "mvecd", "sw_version", PACKAGE_VERSION));
    char *text = json_dumps(own, JSON_COMPACT);
    json_object_set_new(self->configs, topic_of_config(self->roots, component, id.text).text,
                        json_string(text));
    free(text);
    json_decref(own);
}

static void add_zone(const struct camera_messages *self, const char *zone, bool is_on) {
    add_entity(
        self, "binary_sensor", topic_id(self->camera, "zone", zone, NULL), true,
        json_pack("{so ss so}", "name",
                  strcmp(zone, WHOLE_FRAME) ? json_sprintf("Motion in %s", zone) : json_string("Motion"),
                  "device_class", "motion", "state_topic",
                  add_state(self, "zones", zone, NULL, json_string(is_on ? "ON" : "OFF"))));
}

/* Home Assistant takes a fall of such a sensor for a new start, as when the daemon restarts. */
static void add_counter(const struct camera_messages *self, const char *line, const char *side,
                        const json_t *totals) {
    add_entity(self, "sensor", topic_id(self->camera, "line", line, side), true,
               json_pack("{so ss ss so}", "name", json_sprintf("Crossings of %s to the %s", line, side),
                         "state_class", "total_increasing", "icon", "mdi:counter", "state_topic",
                         add_state(self, "lines", line, side,
                                   json_sprintf("%llu", (unsigned long long)member_number(totals, side)))));
}

void discovery_describe(const struct topic_roots *roots, const json_t *stream, const json_t *moving,
                        bool is_armed, json_t *messages) {
    const struct camera_messages self = {roots, member_text_or_empty(stream, "name"), messages,
                                         json_object()};
    json_t *zones = json_object_get(json_object_get(stream, "options"), "zone");
    const char *name = NULL;
    const json_t *value = NULL;
    if (!json_object_size(zones))
        add_zone(&self, WHOLE_FRAME, is_armed && json_object_get(moving, WHOLE_FRAME));
    json_object_foreach(zones, name, value)
        add_zone(&self, name, is_armed && json_object_get(moving, name));
    json_object_foreach(json_object_get(json_object_get(stream, "options"), "line"), name, value) {
        const json_t *totals = json_object_get(json_object_get(stream, "lines"), name);
        add_counter(&self, name, "left", totals);
        add_counter(&self, name, "right", totals);
    }
    add_entity(&self, "image", topic_id(self.camera, "picture", NULL, NULL), false,
               json_pack("{ss ss ss}", "name", "Last event", "content_type", "image/jpeg", "image_topic",
                         topic_of_camera(roots, self.camera, "picture", NULL, NULL).text));
    add_entity(&self, "switch", topic_id(self.camera, "armed", NULL, NULL), false,
               json_pack("{ss ss so ss}", "name", "Armed", "icon", "mdi:shield-home", "state_topic",
                         add_state(&self, "armed", NULL, NULL, json_string(is_armed ? "ON" : "OFF")),
                         "command_topic", topic_of_camera(roots, self.camera, "armed", "set", NULL).text));
    json_decref(add_state(&self, "status", NULL, NULL,
                          json_string(member_is(stream, "state", "running") ? "online" : "offline")));
    json_object_update_new(messages, self.configs);
}
