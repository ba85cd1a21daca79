/* What an input's name means, and how it may be shown. Any thread. */
#pragma once

#include <libavutil/bprint.h>
#include <stdbool.h>
#include <stddef.h>

enum { URL_MAX_BYTES = 4096 };

bool url_is_stdin(const char *url);

/* The file that `url` names, or NULL if it is on the network. Only "scheme://" makes a network URL, so a
 * file's name may hold colons. */
const char *url_local_path(const char *url);

/* The V4L2 device that `url` names, or NULL. */
const char *url_device_path(const char *url);

/* Writes a network URL as FFmpeg needs it: with its login escaped, and `user` and `password` filling in what
 * the login lacks. Returns the login's length. */
size_t url_append_with_login(AVBPrint *out, const char *url, const char *user, const char *password);
bool url_has_user(const char *url);
bool url_has_password(const char *url);

/* Printable text, with "***" for the password, the query's values and an RTMP key. */
void url_display(char *out, size_t size, const char *url);
