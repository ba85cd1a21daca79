/* A stream's events in JetStream. Each carries the starts that are still unended, and is written only on top
 * of the one that it was worked out from. So whoever writes, a start gets one end. Both calls can be
 * repeated. They fail with -EBADMSG if the server refuses the event itself, with -EPERM if this user may not
 * publish that stream's events, and otherwise as fleet_connection_result() does. The connection's thread. */
#pragma once

#include "fleet/nats/connection.h"

/* `start` is the event itself, unless that is an end. */
int event_log_append(struct fleet_connection *conn, const char *stream, json_t *event, const json_t *start,
                     struct error *error);

/* Ends all that was started before that epoch. */
int event_log_end_before(struct fleet_connection *conn, const char *stream, uint64_t epoch,
                         struct error *error);
