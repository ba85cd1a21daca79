/* How an input's name may be shown. Any thread. */
#pragma once

#include <stddef.h>

/* Printable text, with "***" for all that is not known to be safe. */
void url_display(char *out, size_t size, const char *url);
