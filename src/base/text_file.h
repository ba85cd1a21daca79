/* Reads small text files, such as a config. Any thread. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* `*text` ends with a zero, has no byte-order mark, and is released with free(). Only a regular file is read,
 * as anything else could block. An error gives the cause only. */
int text_file_read(const char *path, size_t limit, char **text, struct error *error);
