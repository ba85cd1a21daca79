#include "fleet/member/liveness.h"

/* Heartbeats are a second apart. */
enum { STALE_SECONDS = 3, DEAD_HEARTBEATS = 8, FORGOTTEN_HEARTBEATS = 60 };
enum { AT_REVISION, AT_FIRST_SEEN, AT_LAST_ASKED };

static json_int_t number_at(const json_t *silence, size_t place) {
    return json_integer_value(json_array_get(silence, place));
}

void liveness_open(struct liveness *liveness, struct fleet_connection *conn) {
    *liveness = (struct liveness){.silences = json_object()};
    bucket_cache_open(&liveness->daemons, conn, STORE_DAEMONS);
}

void liveness_count_heartbeat(struct liveness *liveness) {
    liveness->heartbeats++;
    const char *id = NULL;
    json_t *silence = NULL;
    void *next = NULL;
    json_object_foreach_safe(liveness->silences, next, id, silence) {
        if (liveness->heartbeats - number_at(silence, AT_LAST_ASKED) > FORGOTTEN_HEARTBEATS)
            json_object_del(liveness->silences, id);
    }
}

bool liveness_is_alive(struct liveness *liveness, const char *id) {
    const struct entry entry = bucket_cache_get(&liveness->daemons, id);
    const bool has_left = entry.revision && !entry.value;
    const json_int_t revision = has_left ? -1 : (json_int_t)entry.revision;
    json_t *silence = json_object_get(liveness->silences, id);
    /* A record that expires is no sign of life. */
    if (!silence || (revision && revision != number_at(silence, AT_REVISION))) {
        silence = json_pack("[III]", revision, liveness->heartbeats, liveness->heartbeats);
        if (json_object_set_new_nocheck(liveness->silences, id, silence) < 0)
            return !has_left;
    }
    json_integer_set(json_array_get(silence, AT_LAST_ASKED), liveness->heartbeats);
    return number_at(silence, AT_REVISION) >= 0 &&
           liveness->heartbeats - number_at(silence, AT_FIRST_SEEN) < DEAD_HEARTBEATS;
}

bool liveness_is_ready(struct liveness *liveness, const char *id, const char *own_id) {
    const struct entry entry = bucket_cache_get(&liveness->daemons, id);
    return liveness_is_alive(liveness, id) && json_is_true(json_object_get(entry.value, "ready")) &&
           bucket_cache_get(&liveness->daemons, own_id).time - entry.time < STALE_SECONDS;
}

void liveness_close(struct liveness *liveness) {
    bucket_cache_close(&liveness->daemons);
    json_decref(liveness->silences);
}
