#include "fleet/records/bucket_cache.h"

#include <string.h>

static int take(struct consumer *consumer, natsMsg *message, uint64_t sequence, double time) {
    struct bucket_cache *self = (struct bucket_cache *)consumer;
    const char *key = natsMsg_GetSubject(message);
    for (int dots = 0; dots < 2 && strchr(key, '.'); dots++) /* $KV.BUCKET. */
        key = strchr(key, '.') + 1;
    struct record *record = name_map_ensure(&self->records, key, sizeof *record);
    if (!record)
        return -ENOMEM;
    const enum record_kind before = record->kind;
    record_release(record);
    *record = (struct record){.revision = sequence, .time = time};
    json_t *value = store_value_of(message);
    if (consumer->store == STORE_DAEMONS)
        record_parse_heartbeat(record, value);
    else
        record_parse_camera_key(record, key, value);
    json_decref(value);
    self->key_changes += record->kind != before;
    return 0;
}

void bucket_cache_open(struct bucket_cache *cache, struct fleet_connection *conn, enum store bucket) {
    *cache = (struct bucket_cache){.consumer = {.conn = conn, .store = bucket, .take = take}};
}

/* A key that is rewritten while we read moves beyond where we meant to stop. */
static int read_all_keys(struct bucket_cache *self, struct error *error) {
    enum { TRIES = 3 };
    int status = consumer_catch_up(&self->consumer, error);
    for (int i = 0; i < TRIES && status == 0 && self->records.count < self->consumer.extent.count; i++)
        status = consumer_catch_up(&self->consumer, error);
    return status;
}

static int64_t count_unseen(const struct bucket_cache *self) {
    return (int64_t)self->consumer.extent.count - (int64_t)self->records.count;
}

int bucket_cache_sync(struct bucket_cache *cache, struct error *error) {
    struct consumer *consumer = &cache->consumer;
    const bool is_first = !consumer->seen;
    int status = read_all_keys(cache, error);
    /* Nobody is told when a key expires, is erased or comes back after a crash, but the count changes. */
    const bool is_outdated = status == 0 && !is_first && consumer->seen == consumer->extent.last &&
                             count_unseen(cache) != cache->unseen;
    if (!is_outdated && status != -ESTALE && status != -ENOENT)
        return status;
    consumer_rewind(consumer);
    name_map_clear(&cache->records, record_release);
    cache->key_changes++;
    if (status != -ENOENT)
        status = read_all_keys(cache, error);
    cache->unseen = status == 0 && consumer->seen == consumer->extent.last ? count_unseen(cache) : 0;
    return status;
}

const struct record *bucket_cache_get(const struct bucket_cache *cache, const char *key) {
    static const struct record absent;
    const struct record *record = name_map_find(&cache->records, key);
    return record ? record : &absent;
}

void bucket_cache_close(struct bucket_cache *cache) {
    consumer_rewind(&cache->consumer);
    name_map_clear(&cache->records, record_release);
}
