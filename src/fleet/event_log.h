/* A stream's events in JetStream. Each carries the starts that are still unended, and is written only on top
 * of the one that it was worked out from. So whoever writes, a start gets one end. Both calls can be
 * repeated. They fail with -EBADMSG if the server refuses the event itself, with -EPERM if this user may not
 * publish that stream's events, and otherwise as link_result() does. The link's thread. */
#pragma once

#include "fleet/link.h"

/* `start` is the event itself, unless that is an end. */
int event_log_append(const struct link *link, const char *stream, json_t *event, const json_t *start,
                     struct error *error);

/* Ends all that was started before that epoch. */
int event_log_end_before(const struct link *link, const char *stream, uint64_t epoch, struct error *error);
