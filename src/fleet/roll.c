#include "fleet/roll.h"

/* Heartbeats are a second apart. */
enum { UNSTEADY_SECONDS = 3, DEAD_HEARTBEATS = 8, FORGOTTEN_HEARTBEATS = 60 };
enum { AT_REVISION, AT_FIRST_SEEN, AT_LAST_ASKED };

static json_int_t number_at(const json_t *silence, size_t place) {
    return json_integer_value(json_array_get(silence, place));
}

void roll_open(struct roll *roll, const struct link *link) {
    *roll = (struct roll){.silences = json_object()};
    mirror_open(&roll->daemons, link, STORE_DAEMONS);
}

void roll_count_heartbeat(struct roll *roll) {
    roll->heartbeats++;
    const char *id = NULL;
    json_t *silence = NULL;
    void *next = NULL;
    json_object_foreach_safe(roll->silences, next, id, silence) {
        if (roll->heartbeats - number_at(silence, AT_LAST_ASKED) > FORGOTTEN_HEARTBEATS)
            json_object_del(roll->silences, id);
    }
}

bool roll_is_alive(struct roll *roll, const char *id) {
    const struct entry entry = mirror_get(&roll->daemons, id);
    const bool has_left = entry.revision && !entry.value;
    const json_int_t revision = has_left ? -1 : (json_int_t)entry.revision;
    json_t *silence = json_object_get(roll->silences, id);
    /* A record that expires is no sign of life. */
    if (!silence || (revision && revision != number_at(silence, AT_REVISION))) {
        silence = json_pack("[III]", revision, roll->heartbeats, roll->heartbeats);
        if (json_object_set_new_nocheck(roll->silences, id, silence) < 0)
            return !has_left;
    }
    json_integer_set(json_array_get(silence, AT_LAST_ASKED), roll->heartbeats);
    return number_at(silence, AT_REVISION) >= 0 &&
           roll->heartbeats - number_at(silence, AT_FIRST_SEEN) < DEAD_HEARTBEATS;
}

bool roll_is_steady(struct roll *roll, const char *id, const char *own_id) {
    const struct entry entry = mirror_get(&roll->daemons, id);
    return roll_is_alive(roll, id) && json_is_true(json_object_get(entry.value, "ready")) &&
           mirror_get(&roll->daemons, own_id).time - entry.time < UNSTEADY_SECONDS;
}

void roll_close(struct roll *roll) {
    mirror_close(&roll->daemons);
    json_decref(roll->silences);
}
