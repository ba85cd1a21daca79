#include "fleet/member/assignment.h"

#include "base/integer.h"
#include "fleet/member/balance.h"
#include "fleet/records/cameras.h"

/* At each heartbeat, in the whole fleet. A camera is blind while it moves, and a GPU opens decoders slowly.
 */
enum { MOVES_AT_ONCE = 24 };

struct tally {
    const char **ready, **free; /* daemons' ids and cameras' keys, both in order */
    struct share *shares;       /* of those daemons */
    int ready_count, free_count;
};

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct share *share_of(const struct tally *self, const char *id) {
    const char **found = bsearch(&id, self->ready, (size_t)self->ready_count, sizeof id, compare_texts);
    return found ? &self->shares[found - self->ready] : NULL;
}

static void count_daemons(struct tally *self, struct liveness *liveness, const char *own_id) {
    json_t *entries = liveness->daemons.entries;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at))
        if (liveness_is_ready(liveness, json_object_iter_key(at), own_id))
            self->ready[self->ready_count++] = json_object_iter_key(at);
    qsort(self->ready, (size_t)self->ready_count, sizeof *self->ready, compare_texts);
    for (int i = 0; i < self->ready_count; i++) {
        const json_int_t capacity = json_integer_value(
            json_object_get(bucket_cache_get(&liveness->daemons, self->ready[i]).value, "capacity"));
        self->shares[i].capacity = capacity > 0 && capacity <= INT_MAX ? (int)capacity : 0;
    }
}

/* Those of a daemon that is alive and not ready stay where they are, and count for nobody. */
static int count_cameras(struct tally *self, const struct bucket_cache *cameras, struct liveness *liveness,
                         const char *own_id, json_t *held) {
    int status = 0;
    for (void *at = json_object_iter(cameras->entries); at;
         at = json_object_iter_next(cameras->entries, at)) {
        const char *key = json_object_iter_key(at);
        char name[MAX_NAME_BYTES + 1];
        if (!subject_name_in_key(key, CAMERA_KIND, name) || !bucket_cache_get(cameras, key).value)
            continue;
        const char *owner = lease_get(cameras, name).daemon;
        const bool is_ours = owner && !strcmp(owner, own_id);
        struct share *share = owner ? share_of(self, owner) : NULL;
        if (is_ours)
            status |= json_array_append_new(held, json_string(name));
        if (share)
            share->held++;
        else if (!is_ours && !(owner && liveness_is_alive(liveness, owner)))
            self->free[self->free_count++] = key;
    }
    qsort(self->free, (size_t)self->free_count, sizeof *self->free, compare_texts);
    return status;
}

/* Each taker has a run of the free cameras to itself, so that they seldom race for one. */
static int choose(const struct tally *self, const struct share *own, struct assignment *assignment) {
    int first = 0;
    int wanted = 0;
    int givers = 0;
    for (const struct share *each = self->shares; each < self->shares + self->ready_count; each++) {
        first = each == own ? wanted : first;
        wanted += max_int(0, each->due - each->held);
        givers += each->held > each->due;
    }
    int status = 0;
    for (int i = first; i < min_int(first + own->due - own->held, self->free_count); i++) {
        char name[MAX_NAME_BYTES + 1];
        subject_name(self->free[i], name);
        status |= json_array_append_new(assignment->to_take, json_string(name));
    }
    /* More are given up only once the takers have caught up. */
    const int pace =
        wanted && self->free_count >= MOVES_AT_ONCE ? 0 : divide_up(MOVES_AT_ONCE, max_int(1, givers));
    for (int i = 1; i <= min_int(own->held - own->due, pace); i++)
        status |=
            json_array_append(assignment->to_give, json_array_get(assignment->held, (size_t)(own->held - i)));
    return status;
}

int assignment_make(struct assignment *assignment, const struct bucket_cache *cameras,
                    struct liveness *liveness, const char *own_id, struct error *error) {
    *assignment = (struct assignment){json_array(), json_array(), json_array(), 0};
    const size_t daemons = json_object_size(liveness->daemons.entries) + 1;
    struct tally tally = {.ready = calloc(daemons, sizeof(char *)),
                          .free = calloc(json_object_size(cameras->entries) + 1, sizeof(char *)),
                          .shares = calloc(daemons, sizeof(struct share))};
    int status = tally.ready && tally.free && tally.shares ? 0 : -1;
    if (status == 0) {
        count_daemons(&tally, liveness, own_id);
        status = count_cameras(&tally, cameras, liveness, own_id, assignment->held);
        assignment->unassigned = tally.free_count;
        balance_shares(tally.shares, tally.ready_count, tally.free_count);
    }
    const struct share *own = status == 0 ? share_of(&tally, own_id) : NULL;
    if (own)
        status = choose(&tally, own, assignment);
    free(tally.ready);
    free(tally.free);
    free(tally.shares);
    return status < 0 ? FAIL_NO_MEMORY(error) : 0;
}

void assignment_free(struct assignment *assignment) {
    json_decref(assignment->held);
    json_decref(assignment->to_take);
    json_decref(assignment->to_give);
}
