#include "fleet/records/record.h"

#include "fleet/nats/subject.h"
#include "wire/json_members.h"

void record_parse_camera_key(struct record *record, const char *key, json_t *value) {
    if (!value)
        return;
    record->epoch = member_number(value, "epoch");
    if (subject_name_in_key(key, CAMERA_KIND, record->name)) {
        record->kind = RECORD_CAMERA;
        record->camera = json_incref(value);
        const uint64_t first = member_number(value, "first_revision");
        record->first_revision = first && first < record->revision ? first : record->revision;
    } else if (subject_name_in_key(key, LEASE_KIND, record->name)) {
        record->kind = RECORD_LEASE;
        record->camera_revision = member_number(value, "camera");
        snprintf(record->daemon, sizeof record->daemon, "%s", member_text_or_empty(value, "daemon"));
    } else if (!strcmp(key, FLOOR_KEY)) {
        record->kind = RECORD_FLOOR;
    }
}

void record_parse_heartbeat(struct record *record, const json_t *value) {
    if (!value)
        return;
    const uint64_t capacity = member_number(value, "capacity");
    record->kind = RECORD_HEARTBEAT;
    text_printable(record->name, sizeof record->name, member_text_or_empty(value, "name"));
    record->capacity = capacity <= INT_MAX ? (int)capacity : 0;
    record->ready = json_is_true(json_object_get(value, "ready"));
    record->heeds_floor = json_is_true(json_object_get(value, "heeds_floor"));
}

void record_release(void *record) {
    json_decref(((struct record *)record)->camera);
}
