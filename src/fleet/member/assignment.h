/* What one daemon has, should take and should give up, by the fleet's records. The connection's thread. */
#pragma once

#include "fleet/member/liveness.h"

struct assignment {
    json_t *held, *to_take, *to_give; /* lists of cameras' names */
    int unassigned;                   /* in the whole fleet */
};

/* Free it after a failure too. */
int assignment_make(struct assignment *assignment, const struct bucket_cache *cameras,
                    struct liveness *liveness, const char *own_id, struct error *error);

void assignment_free(struct assignment *assignment);
