/* A copy in memory of the cameras' or the daemons' bucket. The connection's thread. */
#pragma once

#include "base/name_map.h"
#include "fleet/records/consumer.h"
#include "fleet/records/record.h"

struct bucket_cache {
    struct consumer consumer; /* first, so that it leads back here */
    struct name_map records;  /* by key, deleted ones too; they change only when the cache reads */
    uint64_t key_changes;     /* rises when a key appears or is deleted */
    int64_t unseen; /* what the count was still off by after reading all again, as replicas can differ */
};

void bucket_cache_open(struct bucket_cache *cache, struct fleet_connection *conn, enum store bucket);

/* Makes it at least as new as the bucket was at the call. Fails as fleet_connection_result() does. */
int bucket_cache_sync(struct bucket_cache *cache, struct error *error);

/* The record of a key that the bucket lacks is all zeros. */
const struct record *bucket_cache_get(const struct bucket_cache *cache, const char *key);

static inline const struct record *bucket_cache_at(const struct bucket_cache *cache, size_t place) {
    return cache->records.entries[place].item;
}

void bucket_cache_close(struct bucket_cache *cache);
