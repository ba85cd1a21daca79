/* Any thread. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Creates or replaces the file. An error names it. */
int whole_file_write(const char *path, const void *bytes, size_t size, struct error *error);
