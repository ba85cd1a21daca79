/* A request and its reply, for the library's own calls. */
#pragma once

#include "client/mvec.h"

#include <jansson.h>

/* Consumes `request`, which is NULL if it could not be built. `result` may be NULL. */
int client_call(mvec_client *client, json_t *request, char **result);
