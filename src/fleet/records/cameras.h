/* The records of a fleet's cameras, and their leases. The connection's thread. */
#pragma once

#include "fleet/records/bucket_cache.h"

/* A camera that is being added. Keep it across tries, so that it knows one that did take effect. */
struct new_camera {
    const char *name, *url;
    json_t *options; /* an object of strings */
    struct random_id id;

    /* Zero at first. */
    bool has_secret;  /* one may be stored, under the id */
    bool is_in_doubt; /* a write of its record has had no answer, and may take effect at any time */
    uint64_t tried_revision;
};

/* Fails as fleet_connection_result() does, or with -EEXIST. */
int camera_add(struct fleet_connection *conn, struct new_camera *camera, struct error *error);

/* After the last try has failed, erases its secret. Fails as fleet_connection_result() does, or with
 * -EINPROGRESS if the camera may yet need it. */
int camera_abandon(struct fleet_connection *conn, const struct new_camera *camera, struct error *error);

/* Keep `*record`, which is NULL at first, across tries, and then release it. Fails as
 * fleet_connection_result() does, with -ENOENT for an unknown camera too. */
int camera_remove(struct fleet_connection *conn, const char *name, json_t **record, struct error *error);

/* Lays `changes` over the camera's options, and leaves its lease in force. `check`, unless it is NULL, can
 * refuse the options that result, in which secrets are "***". Fails as that or fleet_connection_result()
 * does, with -ENOENT for an unknown camera too, and with -EINVAL for an option that may be a secret. */
int camera_change(struct fleet_connection *conn, const char *name, json_t *changes,
                  int (*check)(json_t *options, struct error *error), struct error *error);

/* What a daemon needs to run a camera. */
struct camera_definition {
    json_t *json;         /* {"url", "options"}, with the secrets in place */
    struct error refusal; /* empty unless the records are no good */
};

int camera_define(struct fleet_connection *conn, const json_t *record, struct camera_definition *definition,
                  struct error *error);

static inline const struct record *camera_get(const struct bucket_cache *cameras, const char *name) {
    return bucket_cache_get(cameras, subject_key(CAMERA_KIND, name).text);
}

struct lease {
    uint64_t revision, epoch; /* it outlasts its owner, so that epochs go on rising */
    const char *daemon;       /* NULL if it is nobody's, or is for an earlier camera of that name */
};

struct lease lease_get(const struct bucket_cache *cameras, const char *name);

/* No lease that has been erased had a higher epoch. */
uint64_t lease_floor(const struct bucket_cache *cameras);

/* Writes the lease for `daemon` in a new epoch, or with NULL for nobody. Fails as store_write() does. */
int lease_transfer(const struct bucket_cache *cameras, const char *name, const char *daemon,
                   struct error *error);
