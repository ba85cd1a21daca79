/* Requests to the daemon, with JSON values in place of text. The calls fail as libmvec's do. */
#pragma once

#include "client/mvec.h"

#include <jansson.h>
#include <stdbool.h>

/* Consumes the request, which is NULL if its text was not UTF-8. `result` may be NULL. */
int daemon_ask(mvec_client *client, json_t *request, json_t **result);

/* One stream's entry in the status, or NULL if there is none of that name. */
int daemon_ask_stream(mvec_client *client, const char *name, json_t **stream);

bool daemon_may_manage(mvec_client *client);

/* Subscribes to the events of those streams, or with NULL of all, and to their pictures if this user may see
 * them. */
int daemon_subscribe_with_pictures(mvec_client *client, const char *const *streams,
                                   enum mvec_delivery delivery);
