/* Keeps an output from being written over its own input. */
#pragma once

#include "base/error.h"

/* Fails with -EINVAL if reading `url` would, or might, read the file `output`. It consumes no input, but may
 * wait for the first bytes of a pipe. */
int overwrite_check(const char *url, const char *output, struct error *error);
