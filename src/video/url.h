/* What an input's name means, and how it may be shown. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { URL_MAX_BYTES = 4096 };

bool url_is_stdin(const char *url);

/* The file that `url` names, or NULL if it is on the network. Only "scheme://" makes a network URL, so a
 * file's name may hold colons. */
const char *url_local_path(const char *url);

/* The protocols that FFmpeg may use on its behalf. A network input never leads to a local file. */
const char *url_allowed_protocols(const char *url);

/* Printable text, with the password and the query's values replaced by "***". */
void url_display(char *out, size_t size, const char *url);
