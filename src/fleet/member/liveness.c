#include "fleet/member/liveness.h"

/* Heartbeats are a second apart. */
enum { STALE_SECONDS = 3, DEAD_HEARTBEATS = 8, FORGOTTEN_HEARTBEATS = 60 };

/* Times are counts of our own heartbeats. */
struct silence {
    uint64_t revision; /* the daemon's latest */
    int64_t since, last_asked;
    bool is_known, has_left;
};

void liveness_open(struct liveness *liveness, struct fleet_connection *conn) {
    *liveness = (struct liveness){0};
    bucket_cache_open(&liveness->daemons, conn, STORE_DAEMONS);
}

void liveness_count_heartbeat(struct liveness *liveness) {
    liveness->heartbeats++;
    for (size_t i = liveness->silences.count; i--;) {
        const struct silence *silence = liveness->silences.entries[i].item;
        if (liveness->heartbeats - silence->last_asked > FORGOTTEN_HEARTBEATS)
            name_map_remove_at(&liveness->silences, i);
    }
}

bool liveness_is_alive(struct liveness *liveness, const char *id) {
    const struct record *record = bucket_cache_get(&liveness->daemons, id);
    const bool has_left = record->revision && !record->kind;
    struct silence *silence = name_map_ensure(&liveness->silences, id, sizeof *silence);
    if (!silence)
        return !has_left;
    /* A record that expires is no sign of life. */
    if (!silence->is_known || (record->revision && record->revision != silence->revision))
        *silence = (struct silence){record->revision, liveness->heartbeats, .is_known = true, has_left};
    silence->last_asked = liveness->heartbeats;
    return !silence->has_left && liveness->heartbeats - silence->since < DEAD_HEARTBEATS;
}

bool liveness_is_ready(struct liveness *liveness, const char *id, const char *own_id) {
    const struct record *record = bucket_cache_get(&liveness->daemons, id);
    return liveness_is_alive(liveness, id) && record->ready &&
           bucket_cache_get(&liveness->daemons, own_id)->time - record->time < STALE_SECONDS;
}

void liveness_close(struct liveness *liveness) {
    bucket_cache_close(&liveness->daemons);
    name_map_clear(&liveness->silences, NULL);
}
