/* The files and URLs on the command line of `mvec web`. The main thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

/* Makes the requests that add them, in a list. Fails for wrong usage. */
int inputs_read(char *const *words, int count, json_t **requests, struct error *error);

/* Whether a daemon is running there that this user may give streams. */
bool inputs_daemon_takes_them(const char *socket);

/* A name that is the same for the same inputs, for the state of their daemon. */
enum { INPUTS_KEY_BYTES = 17 };
void inputs_key(const json_t *requests, char key[static INPUTS_KEY_BYTES]);

/* An input whose name is taken is passed over. In a private daemon, that is the same input from an earlier
 * run. */
int inputs_add(const char *socket, json_t *requests, bool is_private, struct error *error);
