#include "fleet/mirror.h"

#include <string.h>

enum { AT_REVISION, AT_TIME, AT_VALUE };

static int take(struct follower *follower, natsMsg *message, uint64_t sequence, double time) {
    struct mirror *self = (struct mirror *)follower;
    const char *key = natsMsg_GetSubject(message);
    for (int dots = 0; dots < 2 && strchr(key, '.'); dots++) /* $KV.BUCKET. */
        key = strchr(key, '.') + 1;
    json_t *value = store_value_of(message);
    self->comings_and_goings += !value != !mirror_get(self, key).value;
    return json_object_set_new_nocheck(self->entries, key,
                                       json_pack("[I f o*]", (json_int_t)sequence, time, value));
}

void mirror_open(struct mirror *mirror, const struct link *link, enum store bucket) {
    *mirror =
        (struct mirror){.follower = {.link = link, .store = bucket, .take = take}, .entries = json_object()};
}

/* A key that is rewritten while we read moves beyond where we meant to stop. */
static int read_all_keys(struct mirror *self, struct error *error) {
    enum { TRIES = 3 };
    int status = follower_catch_up(&self->follower, error);
    for (int i = 0; i < TRIES && status == 0 && json_object_size(self->entries) < self->follower.extent.count;
         i++)
        status = follower_catch_up(&self->follower, error);
    return status;
}

static int64_t count_unseen(const struct mirror *self) {
    return (int64_t)self->follower.extent.count - (int64_t)json_object_size(self->entries);
}

int mirror_sync(struct mirror *mirror, struct error *error) {
    struct follower *follower = &mirror->follower;
    const bool is_first = !follower->seen;
    int status = read_all_keys(mirror, error);
    /* Nobody is told when a key expires, is erased or comes back after a crash, but the count changes. */
    const bool is_outdated = status == 0 && !is_first && follower->seen == follower->extent.last &&
                             count_unseen(mirror) != mirror->unseen;
    if (!is_outdated && status != -ESTALE && status != -ENOENT)
        return status;
    follower_rewind(follower);
    json_object_clear(mirror->entries);
    mirror->comings_and_goings++;
    if (status != -ENOENT)
        status = read_all_keys(mirror, error);
    mirror->unseen = status == 0 && follower->seen == follower->extent.last ? count_unseen(mirror) : 0;
    return status;
}

struct entry mirror_get(const struct mirror *mirror, const char *key) {
    const json_t *entry = json_object_get(mirror->entries, key);
    return (struct entry){(uint64_t)json_integer_value(json_array_get(entry, AT_REVISION)),
                          json_real_value(json_array_get(entry, AT_TIME)), json_array_get(entry, AT_VALUE)};
}

void mirror_close(struct mirror *mirror) {
    follower_rewind(&mirror->follower);
    json_decref(mirror->entries);
}
