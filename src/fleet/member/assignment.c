#include "fleet/member/assignment.h"

#include "base/integer.h"
#include "fleet/member/balance.h"
#include "fleet/records/cameras.h"

/* At each heartbeat, in the whole fleet. A camera is blind while it moves, and a GPU opens decoders slowly.
 */
enum { MOVES_AT_ONCE = 24 };

/* Those of a daemon that is alive and not ready stay where they are, and count for nobody. */
static void count_cameras(struct assignment *self, const struct bucket_cache *cameras,
                          struct liveness *liveness, const char *own_id, const struct name_map *share_by_id) {
    for (size_t i = 0; i < cameras->records.count; i++) {
        const struct record *camera = bucket_cache_at(cameras, i);
        if (camera->kind != RECORD_CAMERA)
            continue;
        const char *owner = lease_get(cameras, camera->name).daemon;
        const bool is_ours = owner && !strcmp(owner, own_id);
        struct share **share = owner ? name_map_find(share_by_id, owner) : NULL;
        if (is_ours)
            self->held.names[self->held.count++] = camera->name;
        if (share)
            (*share)->held++;
        else if (!is_ours && !(owner && liveness_is_alive(liveness, owner)))
            self->unassigned.names[self->unassigned.count++] = camera->name;
    }
}

/* Each taker has a run of the unassigned cameras to itself, so that they seldom race for one. */
static void choose(struct assignment *self, const struct share *shares, int count, const struct share *own) {
    int first = 0;
    int wanted = 0;
    int givers = 0;
    for (const struct share *each = shares; each < shares + count; each++) {
        first = each == own ? min_int(wanted, self->unassigned.count) : first;
        wanted += max_int(0, each->due - each->held);
        givers += each->held > each->due;
    }
    self->to_take = (struct camera_list){self->unassigned.names + first,
                                         clamp_int(own->due - own->held, 0, self->unassigned.count - first)};
    /* More are given up only once the takers have caught up. */
    const int pace =
        wanted && self->unassigned.count >= MOVES_AT_ONCE ? 0 : divide_up(MOVES_AT_ONCE, max_int(1, givers));
    const int surplus = clamp_int(own->held - own->due, 0, pace);
    self->to_give = (struct camera_list){self->held.names + self->held.count - surplus, surplus};
}

int assignment_make(struct assignment *assignment, const struct bucket_cache *cameras,
                    struct liveness *liveness, const char *own_id, struct error *error) {
    const struct name_map *daemons = &liveness->daemons.records;
    *assignment = (struct assignment){.held.names = calloc(cameras->records.count + 1, sizeof(char *)),
                                      .unassigned.names = calloc(cameras->records.count + 1, sizeof(char *))};
    struct share *shares = calloc(daemons->count + 1, sizeof *shares);
    struct name_map share_by_id = {0};
    bool complete = shares && assignment->held.names && assignment->unassigned.names;
    int count = 0;
    for (size_t i = 0; complete && i < daemons->count; i++) {
        if (!liveness_is_ready(liveness, daemons->entries[i].name, own_id))
            continue;
        shares[count].capacity = bucket_cache_at(&liveness->daemons, i)->capacity;
        struct share **share =
            name_map_ensure(&share_by_id, daemons->entries[i].name, sizeof(struct share *));
        if ((complete = share))
            *share = &shares[count++];
    }
    if (complete) {
        count_cameras(assignment, cameras, liveness, own_id, &share_by_id);
        balance_shares(shares, count, assignment->unassigned.count);
        struct share **own = name_map_find(&share_by_id, own_id);
        if (own)
            choose(assignment, shares, count, *own);
    }
    name_map_clear(&share_by_id, NULL);
    free(shares);
    return complete ? 0 : FAIL_NO_MEMORY(error);
}

void assignment_free(struct assignment *assignment) {
    free(assignment->held.names);
    free(assignment->unassigned.names);
}
