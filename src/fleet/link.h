/* A connection to NATS that finds its way back. Its calls block, for a few seconds at most. One thread. */
#pragma once

#include "fleet/settings.h"

#include <jansson.h>
#include <nats/nats.h>

enum { LINK_TIMEOUT_MS = 2000 };

enum link_role { LINK_OF_DAEMON, LINK_OF_CLIENT };

struct link {
    const struct fleet_settings *settings; /* must outlast the link */
    enum link_role role;
    struct fleet_servers servers;
    natsOptions *options;
    natsConnection *nats; /* NULL until it has connected */
    jsCtx *jetstream;
    struct retirees *retirees;
};

/* Reads the certificates, and does not connect. Close it after a failure too. */
int link_open(struct link *link, const struct fleet_settings *settings, enum link_role role,
              struct error *error);

/* Returns 1 for a new connection, which has no subscriptions, 0 if it is still up, or -ENOTCONN. */
int link_ensure(struct link *link, struct error *error);

/* Turns the result of a libnats call into 0; or -EACCES if this user may not do it, -ENOENT if JetStream has
 * no such stream, -ESTALE for a lost compare-and-set, -EMSGSIZE, -ENOSPC if there is no room for anything,
 * -EINVAL for another refusal, and -EAGAIN where a later try may succeed. */
int link_result(const struct link *link, natsStatus status, jsErrCode code, const char *what,
                struct error *error);

/* After -EACCES. A connection remembers what it was forbidden, and each later time-out would look like that
 * too. So this closes it, and link_ensure() makes a new one. */
void link_forget_refusal(const struct link *link);

/* Waits until the server has read all that was sent. Fails as that does. */
int link_flush(const struct link *link, const char *what, struct error *error);

/* Ends a subscription, in place of natsSubscription_Destroy(). libnats 3.4 holds no reference to one while it
 * reads a message for it, so it is freed only once that thread has read something later, or has ended. */
void link_unsubscribe(const struct link *link, natsSubscription *subscription);

/* Says that the server has just answered a request, which frees those. A flush says so itself. */
void link_note_answer(const struct link *link);

/* A subject for replies that only those of this role need the right to read. */
struct inbox_name {
    char text[64];
};
struct inbox_name link_inbox(const struct link *link);

/* After all its subscriptions have been ended. */
void link_close(struct link *link);

/* Ends the library's threads, once all links are closed. */
void link_close_library(void);

struct random_id {
    char text[17];
};
struct random_id random_id(void);
