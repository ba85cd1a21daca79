/* What a fleet keeps in JetStream, as docs/fleet.md describes it: three buckets of JSON records, and the
 * events. All calls fail as fleet_connection_result() does. The connection's thread. */
#pragma once

#include "fleet/nats/connection.h"
#include "fleet/nats/subject.h"

enum { STORE_FORMAT_VERSION = 1 };

#define ANY_REVISION UINT64_MAX

enum store { STORE_CAMERAS, STORE_SECRETS, STORE_DAEMONS, STORE_EVENTS };

/* The name of the JetStream stream that holds it. */
struct subject store_stream(struct fleet_connection *conn, enum store store);

/* Makes it, unless it is there. */
int store_ensure(struct fleet_connection *conn, enum store store, struct error *error);

/* Makes the events last as long as the settings say, if they say. */
int store_apply_event_days(struct fleet_connection *conn, struct error *error);

struct stored_value {
    uint64_t revision; /* 0 if the key has never been written */
    json_t *value;     /* NULL if it is absent or deleted, and JSON's null if it is not JSON */
};

/* Of a message in a bucket's stream. */
json_t *store_value_of(natsMsg *message);

int store_read(struct fleet_connection *conn, enum store bucket, const char *key, struct stored_value *stored,
               struct error *error);

/* Adds the format's version to `value`, and consumes it. Both fail with -ESTALE if the key's revision is not
 * the one expected. After -EAGAIN they may still take effect. */
int store_write(struct fleet_connection *conn, enum store bucket, const char *key, json_t *value,
                uint64_t expected, struct error *error);
int store_delete(struct fleet_connection *conn, enum store bucket, const char *key, uint64_t expected,
                 struct error *error);

/* How a bucket's keys can be erased. Only the cameras' bucket allows a message to be deleted, and not if the
 * first release made it. A cluster of NATS before 2.9.18 that starts again repeats the purge of a key as one
 * of all earlier keys. So in any other bucket that is replicated, a key can only be replaced by a marker. */
enum erasure { ERASE_BY_SEQUENCE, ERASE_BY_PURGE, ERASE_BY_MARKER };

int store_choose_erasure(struct fleet_connection *conn, enum store bucket, enum erasure *erasure,
                         struct error *error);

/* Erases that revision of the key, and never a later one; or with ANY_REVISION, whatever it holds. Without a
 * marker, nobody who follows the bucket hears of it, and after a crash NATS 2.10 and later may bring back an
 * earlier value. So never erase a marker. */
int store_erase(struct fleet_connection *conn, enum store bucket, const char *key, uint64_t revision,
                enum erasure erasure, struct error *error);

/* Fails with -EINVAL unless this release can read it. */
int store_check_version(const json_t *value, struct error *error);

/* As store_write(), for any message, which it consumes. That may be NULL. */
int store_append(struct fleet_connection *conn, natsMsg *message, uint64_t expected, const char *what,
                 struct error *error);
