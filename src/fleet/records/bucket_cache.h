/* A copy in memory of a whole bucket. The connection's thread. */
#pragma once

#include "fleet/records/consumer.h"

struct bucket_cache {
    struct consumer consumer; /* first, so that it leads back here */
    json_t *entries;          /* by key, deleted ones too */
    uint64_t key_changes;     /* rises when a key appears or is deleted */
    int64_t unseen; /* what the count was still off by after reading all again, as replicas can differ */
};

struct entry {
    uint64_t revision; /* 0 if there is no such key */
    double time;       /* by the server's clock */
    json_t *value;     /* NULL if it is absent or deleted; it lasts until the cache next reads */
};

void bucket_cache_open(struct bucket_cache *cache, struct fleet_connection *conn, enum store bucket);

/* After this, it is at least as new as the bucket was at the call. Fails as fleet_connection_result() does.
 */
int bucket_cache_sync(struct bucket_cache *cache, struct error *error);

struct entry bucket_cache_get(const struct bucket_cache *cache, const char *key);

void bucket_cache_close(struct bucket_cache *cache);
