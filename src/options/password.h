/* Passwords that are kept outside the config. Any thread. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Reads the file, or systemd's credential, whichever is not empty. With neither, `password` is left alone.
 * Fails with -EINVAL. */
int password_read(const char *file, const char *credential, char *password, size_t size, struct error *error);

/* Fails with -EINVAL. */
int password_check_credential(const char *name, struct error *error);
