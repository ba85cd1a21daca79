/* What one daemon has, should take and should give up, by the fleet's records. The connection's thread. */
#pragma once

#include "fleet/member/liveness.h"

/* The names belong to the cache. */
struct camera_list {
    const char **names;
    int count;
};

struct assignment {
    struct camera_list held, unassigned; /* the latter in the whole fleet */
    struct camera_list to_take, to_give; /* parts of those */
};

/* Free it after a failure too. */
int assignment_make(struct assignment *assignment, const struct bucket_cache *cameras,
                    struct liveness *liveness, const char *own_id, struct error *error);

void assignment_free(struct assignment *assignment);
