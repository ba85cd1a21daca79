/* A copy in memory of a whole bucket. The link's thread. */
#pragma once

#include "fleet/follower.h"

struct mirror {
    struct follower follower;    /* first, so that it leads back here */
    json_t *entries;             /* by key, deleted ones too */
    uint64_t comings_and_goings; /* rises when a key appears or is deleted */
    int64_t unseen; /* what the count was still off by after reading all again, as replicas can differ */
};

struct entry {
    uint64_t revision; /* 0 if there is no such key */
    double time;       /* by the server's clock */
    json_t *value;     /* NULL if it is absent or deleted; it lasts until the mirror next reads */
};

void mirror_open(struct mirror *mirror, const struct link *link, enum store bucket);

/* After this, it is at least as new as the bucket was at the call. Fails as link_result() does. */
int mirror_sync(struct mirror *mirror, struct error *error);

struct entry mirror_get(const struct mirror *mirror, const char *key);

void mirror_close(struct mirror *mirror);
