#include "fleet/member/lease_expiry.h"

#include "base/clock.h"
#include "fleet/records/cameras.h"

/* A camera is often removed only to be added again at once. */
enum { GRACE_SECONDS = 5 };

/* It falls to the first of the ready daemons. While one runs that would let an epoch fall, it falls to none.
 */
static bool is_our_job(struct liveness *liveness, const char *own_id) {
    for (size_t i = 0; i < liveness->daemons.records.count; i++) {
        const char *id = liveness->daemons.records.entries[i].name;
        const struct record *heartbeat = bucket_cache_at(&liveness->daemons, i);
        if (heartbeat->kind && liveness_is_alive(liveness, id) && !heartbeat->heeds_floor)
            return false;
        if (strcmp(id, own_id) < 0 && liveness_is_ready(liveness, id, own_id))
            return false;
    }
    return true;
}

/* `now` is by the server's clock. */
static bool is_expired(const struct bucket_cache *cameras, const struct record *lease, double now) {
    if (lease->kind != RECORD_LEASE)
        return false;
    const struct record *camera = camera_get(cameras, lease->name);
    /* No clock has made a higher epoch, and as the floor it would leave every camera too few. */
    return !camera->kind && now - camera->time >= clock_scaled(GRACE_SECONDS) &&
           lease_get(cameras, lease->name).epoch <= MAX_EPOCH / 2;
}

/* A purge in NATS 2.9 would move readers on to a newer record of the key, so that is looked for first. */
static int erase(const struct bucket_cache *cameras, const char *key, enum erasure erasure,
                 struct error *error) {
    struct fleet_connection *conn = cameras->consumer.conn;
    const uint64_t revision = bucket_cache_get(cameras, key)->revision;
    struct stored_value present = {.revision = revision};
    int status = erasure == ERASE_BY_PURGE ? store_read(conn, STORE_CAMERAS, key, &present, error) : 0;
    json_decref(present.value);
    if (status == 0 && present.revision == revision)
        status = store_erase(conn, STORE_CAMERAS, key, revision, erasure, error);
    return status;
}

/* The floor is written even if it has not risen. The bucket's last message is then never one that is erased,
 * which a reader with a watcher's rights would wait for in vain. */
int lease_expiry_run(const struct bucket_cache *cameras, struct liveness *liveness, const char *own_id,
                     double seconds, struct error *error) {
    if (!is_our_job(liveness, own_id))
        return 0;
    const double now = bucket_cache_get(&liveness->daemons, own_id)->time;
    uint64_t floor = lease_floor(cameras);
    bool any = false;
    for (size_t i = 0; i < cameras->records.count; i++) {
        if (!is_expired(cameras, bucket_cache_at(cameras, i), now))
            continue;
        const uint64_t epoch = lease_get(cameras, bucket_cache_at(cameras, i)->name).epoch;
        floor = epoch > floor ? epoch : floor;
        any = true;
    }
    if (!any)
        return 0;
    enum erasure erasure = ERASE_BY_MARKER;
    int status = store_choose_erasure(cameras->consumer.conn, STORE_CAMERAS, &erasure, error);
    if (status == 0)
        status = store_write(cameras->consumer.conn, STORE_CAMERAS, FLOOR_KEY,
                             json_pack("{sI}", "epoch", (json_int_t)floor),
                             bucket_cache_get(cameras, FLOOR_KEY)->revision, error);
    const double deadline = clock_monotonic() + seconds;
    for (size_t i = 0; status == 0 && i < cameras->records.count && clock_monotonic() < deadline; i++)
        if (is_expired(cameras, bucket_cache_at(cameras, i), now))
            status = erase(cameras, cameras->records.entries[i].name, erasure, error);
    return status;
}
