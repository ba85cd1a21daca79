/* What an input's name means. Any thread. */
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

/* If `path` does not exist and could be a mistyped URL, returns the part of it that could. Otherwise NULL. */
const char *url_find_mistyped(const char *path);

/* It points into a network URL. */
struct url_login {
    const char *user, *password; /* the latter may be NULL */
    size_t user_length, password_length;
    const char *host; /* and all that follows */
    bool ambiguous;   /* what is taken for the host and path could be more of the login */
};

struct url_login url_find_login(const char *url);
bool url_has_user(const char *url);
bool url_has_password(const char *url);

/* Writes a network URL as FFmpeg needs it: with its login escaped, and `user` and `password` filling in what
 * the login lacks. */
void url_append_with_login(AVBPrint *out, const char *url, const char *user, const char *password);

/* That login, unescaped, in copies for av_free(). Both are NULL if there is none. Fails for want of memory.
 */
int url_copy_login(const char *url, const char *user, const char *password, char **user_copy,
                   char **password_copy);

/* Escapes the spaces and control characters in part of a URL, which would break a request's line. */
void url_append_without_spaces(AVBPrint *out, const char *text);

/* As url_append_with_login(), for RTMP, whose client in FFmpeg undoes no escapes. A login that it cannot take
 * is left out. */
void url_append_with_rtmp_login(AVBPrint *out, const char *url, const char *user, const char *password);
#define URL_RTMP_LOGIN_RULE "a user and a password of at most 49 bytes each, with no '/', '?' or '#'"
