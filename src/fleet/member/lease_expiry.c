#include "fleet/member/lease_expiry.h"

#include "base/clock.h"
#include "fleet/records/cameras.h"

/* A camera is often removed only to be added again at once. */
enum { GRACE_SECONDS = 5 };

/* It falls to the first of the ready daemons. While one runs that would let an epoch fall, it falls to none.
 */
static bool is_our_job(struct liveness *liveness, const char *own_id) {
    json_t *entries = liveness->daemons.entries;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        const char *id = json_object_iter_key(at);
        const json_t *heartbeat = bucket_cache_get(&liveness->daemons, id).value;
        if (heartbeat && liveness_is_alive(liveness, id) &&
            !json_is_true(json_object_get(heartbeat, HEEDS_FLOOR_KEY)))
            return false;
        if (strcmp(id, own_id) < 0 && liveness_is_ready(liveness, id, own_id))
            return false;
    }
    return true;
}

/* Adds them to `keys`, and raises `floor` to their leases' epochs. `now` is by the server's clock. */
static int list_expired(const struct bucket_cache *cameras, double now, json_t *keys, uint64_t *floor) {
    int status = 0;
    for (void *at = json_object_iter(cameras->entries); at;
         at = json_object_iter_next(cameras->entries, at)) {
        const char *key = json_object_iter_key(at);
        char name[MAX_NAME_BYTES + 1];
        if (!subject_name_in_key(key, LEASE_KIND, name) || !bucket_cache_get(cameras, key).value)
            continue;
        const struct entry camera = bucket_cache_get(cameras, subject_key(CAMERA_KIND, name).text);
        const uint64_t epoch = lease_get(cameras, name).epoch;
        /* No clock has made such an epoch, and as the floor it would leave every camera too few. */
        if (camera.value || now - camera.time < GRACE_SECONDS || epoch > MAX_EPOCH / 2)
            continue;
        *floor = epoch > *floor ? epoch : *floor;
        status |= json_array_append_new(keys, json_string(key));
    }
    return status;
}

/* A purge in NATS 2.9 would move readers on to a newer record of the key, so that is looked for first. */
static int erase(const struct bucket_cache *cameras, const char *key, enum erasure erasure,
                 struct error *error) {
    struct fleet_connection *conn = cameras->consumer.conn;
    const uint64_t revision = bucket_cache_get(cameras, key).revision;
    struct record present = {.revision = revision};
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
    json_t *keys = json_array();
    uint64_t floor = lease_floor(cameras);
    enum erasure erasure = ERASE_BY_MARKER;
    int status = store_choose_erasure(cameras->consumer.conn, STORE_CAMERAS, &erasure, error);
    if (status == 0 &&
        list_expired(cameras, bucket_cache_get(&liveness->daemons, own_id).time, keys, &floor) < 0)
        status = FAIL_NO_MEMORY(error);
    if (status == 0 && json_array_size(keys))
        status = store_write(cameras->consumer.conn, STORE_CAMERAS, FLOOR_KEY,
                             json_pack("{sI}", "epoch", (json_int_t)floor),
                             bucket_cache_get(cameras, FLOOR_KEY).revision, error);
    const double deadline = clock_monotonic() + seconds;
    for (size_t i = 0; status == 0 && i < json_array_size(keys) && clock_monotonic() < deadline; i++)
        status = erase(cameras, json_string_value(json_array_get(keys, i)), erasure, error);
    json_decref(keys);
    return status;
}
