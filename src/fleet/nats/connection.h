/* A connection to NATS that finds its way back. Its calls block, for a few seconds at most. One thread. */
#pragma once

#include "fleet/settings.h"

#include <jansson.h>
#include <nats/nats.h>

enum { FLEET_TIMEOUT_MS = 2000 };

enum fleet_role { FLEET_ROLE_DAEMON, FLEET_ROLE_CLIENT };

struct fleet_connection {
    const struct fleet_settings *settings; /* must outlast the connection */
    enum fleet_role role;
    struct fleet_servers servers;
    natsOptions *options;
    natsConnection *nats; /* NULL until it has connected */
    jsCtx *jetstream;
    struct closed_subscriptions *closed_subscriptions;
};

/* Reads the certificates, and does not connect. Close it after a failure too. */
int fleet_connection_open(struct fleet_connection *conn, const struct fleet_settings *settings,
                          enum fleet_role role, struct error *error);

/* Returns 1 for a new connection, which has no subscriptions, 0 if it is still up, or -ENOTCONN. */
int fleet_connection_ensure(struct fleet_connection *conn, struct error *error);

/* Turns the result of a libnats call into 0; or -EACCES if this user may not do it, -ENOENT if JetStream has
 * no such stream, -ESTALE for a lost compare-and-set, -EMSGSIZE, -ENOSPC if there is no room for anything,
 * -EINVAL for another refusal, and -EAGAIN where a later try may succeed. */
int fleet_connection_result(struct fleet_connection *conn, natsStatus status, jsErrCode code,
                            const char *what, struct error *error);

/* After -EACCES. A connection remembers what it was forbidden, and each later time-out would look like that
 * too. So this closes it, and fleet_connection_ensure() makes a new one. */
void fleet_connection_reset(struct fleet_connection *conn);

/* Waits until the server has read all that was sent. Fails as that does. */
int fleet_connection_flush(struct fleet_connection *conn, const char *what, struct error *error);

/* Ends a subscription, in place of natsSubscription_Destroy(). libnats 3.4 holds no reference to one while it
 * reads a message for it, so it is freed only once that thread has read something later, or has ended. */
void fleet_connection_unsubscribe(struct fleet_connection *conn, natsSubscription *subscription);

/* Says that the server has just answered a request, which frees those. A flush says so itself. */
void fleet_connection_note_answer(struct fleet_connection *conn);

/* A subject for replies that only those of this role need the right to read. */
struct inbox_name {
    char text[64];
};
struct inbox_name fleet_connection_inbox(struct fleet_connection *conn);

/* After all its subscriptions have been ended. */
void fleet_connection_close(struct fleet_connection *conn);

/* Ends the library's threads, once all connections are closed. */
void fleet_connection_close_library(void);

struct random_id {
    char text[17];
};
struct random_id random_id(void);
