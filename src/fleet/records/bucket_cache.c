#include "fleet/records/bucket_cache.h"

#include <string.h>

enum { AT_REVISION, AT_TIME, AT_VALUE };

static int take(struct consumer *consumer, natsMsg *message, uint64_t sequence, double time) {
    struct bucket_cache *self = (struct bucket_cache *)consumer;
    const char *key = natsMsg_GetSubject(message);
    for (int dots = 0; dots < 2 && strchr(key, '.'); dots++) /* $KV.BUCKET. */
        key = strchr(key, '.') + 1;
    json_t *value = store_value_of(message);
    self->key_changes += !value != !bucket_cache_get(self, key).value;
    return json_object_set_new_nocheck(self->entries, key,
                                       json_pack("[I f o*]", (json_int_t)sequence, time, value));
}

void bucket_cache_open(struct bucket_cache *cache, struct fleet_connection *conn, enum store bucket) {
    *cache = (struct bucket_cache){.consumer = {.conn = conn, .store = bucket, .take = take},
                                   .entries = json_object()};
}

/* A key that is rewritten while we read moves beyond where we meant to stop. */
static int read_all_keys(struct bucket_cache *self, struct error *error) {
    enum { TRIES = 3 };
    int status = consumer_catch_up(&self->consumer, error);
    for (int i = 0; i < TRIES && status == 0 && json_object_size(self->entries) < self->consumer.extent.count;
         i++)
        status = consumer_catch_up(&self->consumer, error);
    return status;
}

static int64_t count_unseen(const struct bucket_cache *self) {
    return (int64_t)self->consumer.extent.count - (int64_t)json_object_size(self->entries);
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
    json_object_clear(cache->entries);
    cache->key_changes++;
    if (status != -ENOENT)
        status = read_all_keys(cache, error);
    cache->unseen = status == 0 && consumer->seen == consumer->extent.last ? count_unseen(cache) : 0;
    return status;
}

struct entry bucket_cache_get(const struct bucket_cache *cache, const char *key) {
    const json_t *entry = json_object_get(cache->entries, key);
    return (struct entry){(uint64_t)json_integer_value(json_array_get(entry, AT_REVISION)),
                          json_real_value(json_array_get(entry, AT_TIME)), json_array_get(entry, AT_VALUE)};
}

void bucket_cache_close(struct bucket_cache *cache) {
    consumer_rewind(&cache->consumer);
    json_decref(cache->entries);
}
