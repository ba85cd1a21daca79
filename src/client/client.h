/* A request and its reply, for the library's own calls. */
#pragma once

#include "client/mvec.h"

#include <jansson.h>

/* All of these consume `request`, which is NULL if it could not be built. */

/* Does not wait for the reply. `data` may be NULL. */
int client_send(mvec_client *client, json_t *request, const uint8_t *data, size_t data_size);

/* Free the reply after a failure too. */
int client_ask(mvec_client *client, json_t *request, mvec_message **reply);

/* `result` may be NULL. */
int client_call(mvec_client *client, json_t *request, char **result);
