/* Runs `mvec probe` as a process of its own, so that a camera which crashes its decoder does not stop the
 * page. Any thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* The URL and the password are not on its command line. `user` and `password` may be empty. */
int probe_process_run(const char *url, const char *user, const char *password, json_t **report,
                      struct error *error);
