#include "video/url.h"

#include <arpa/inet.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char scheme_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-";

bool url_is_stdin(const char *url) {
    return !strcmp(url, "-");
}

const char *url_local_path(const char *url) {
    const char *path = NULL;
    if (av_strstart(url, "file://", &path) || av_strstart(url, "file:", &path))
        return path;
    size_t scheme = strspn(url, scheme_characters);
    return scheme && av_strstart(url + scheme, "://", NULL) ? NULL : url;
}

const char *url_device_path(const char *url) {
    const char *path = NULL;
    if (av_stristart(url, "v4l2://", &path))
        return path;
    return av_strstart(url, "/dev/video", NULL) || av_strstart(url, "/dev/v4l/", NULL) ? url : NULL;
}

/* Whether it is plainly a file's name, and no login, or host with a path. */
static bool is_plain_name(const char *text) {
    static const char recordings[] = "264,265,avi,h264,hevc,jpeg,jpg,m4v,mkv,mov,mp4,mpg,png,ts,webm,wmv,y4m";
    const char *name = strrchr(text, '/');
    if (strpbrk(text, "@=;\\") || strstr(text, "//"))
        return false;
    return av_match_ext(text, recordings) ? !name || text + strcspn(text, ".:") > name
                                          : !strpbrk(text, "/:?");
}

const char *url_find_mistyped(const char *path) {
    const char *rest = path + strspn(path, "/");
    while (!is_plain_name(rest)) {
        const char *end = strchrnul(rest, '/');
        char known[URL_MAX_BYTES];
        snprintf(known, sizeof known, "%.*s", (int)(end - path), path);
        if (access(known, F_OK) < 0)
            return rest;
        rest = end + strspn(end, "/");
    }
    return NULL;
}

static bool is_host_and_port(const char *text, size_t length) {
    size_t host = strcspn(text, ":");
    return *text == '[' || host >= length ||
           (host + 1 < length && host + 1 + strspn(text + host + 1, "0123456789") == length &&
            strtol(text + host + 1, NULL, 10) <= UINT16_MAX);
}

/* Whether it starts with what is surely a host, and no user's name. */
static bool is_address(const char *text) {
    char host[INET_ADDRSTRLEN + 1];
    snprintf(host, sizeof host, "%.*s", (int)strcspn(text, ":/?#"), text);
    return *text == '[' || !strcmp(host, "localhost") || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
}

/* In "admin:1234/abc@host", the login looks like a host, a port and a path. */
static bool is_ambiguous(const char *text, const char *host) {
    const char *at = strchr(host, '@');
    const char *in_query = strchrnul(strchrnul(strchrnul(host, '/'), '?'), '=');
    if (!at || strchrnul(text, ':') > strrchr(at, '@') || is_address(host))
        return false;
    /* A query's value may hold a mail address, or a whole URL for a relay. */
    const char *last = strrchr(at, '@');
    return at < in_query ||
           (!strstr(host, "://") && (is_address(last + 1) || last[strcspn(last, "/&")] == '/'));
}

/* People type passwords unescaped. So a login may hold '/', '?' or '#', unless what precedes is a host. */
static const char *find_host(const char *text) {
    const size_t authority = strcspn(text, "/?#");
    const char *at = strchr(text, '@');
    if (!at)
        return text;
    const bool in_path = at > text + authority && is_host_and_port(text, authority);
    const char *host = in_path ? text : (const char *)memrchr(at, '@', strcspn(at, "/")) + 1;
    /* Where that leaves no host, the login goes on. */
    return strchr("/?#", *host) ? strrchr(at, '@') + 1 : host;
}

struct url_login url_find_login(const char *url) {
    const char *text = strstr(url, "://") + 3;
    struct url_login login = {.user = text, .host = find_host(text)};
    login.ambiguous = is_ambiguous(text, login.host);
    if (login.host == text)
        return login;
    const char *at = login.host - 1;
    const char *colon = memchr(text, ':', (size_t)(at - text));
    login.user_length = (size_t)((colon ? colon : at) - text);
    login.password = colon ? colon + 1 : NULL;
    login.password_length = colon ? (size_t)(at - login.password) : 0;
    return login;
}

bool url_has_user(const char *url) {
    return url_find_login(url).user_length;
}

bool url_has_password(const char *url) {
    return !url_local_path(url) && url_find_login(url).password;
}

static bool is_escape(const char *text) {
    return *text == '%' && av_isxdigit(text[1]) && av_isxdigit(text[2]);
}

/* Part of a login: the URL's own with its escapes undone, or if that is NULL, the one that was given apart.
 */
static void append_part(AVBPrint *out, const char *own, size_t own_length, const char *given, bool escape) {
    const char *text = own ? own : given;
    for (const char *end = text + (own ? own_length : strlen(given)); text < end; text++) {
        unsigned char byte = (unsigned char)*text;
        const bool escaped = own && is_escape(text);
        if (escaped) {
            byte = (unsigned char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        if (escape && (escaped || byte <= ' ' || strchr("%/?#@", byte)))
            av_bprintf(out, "%%%02X", byte);
        else
            av_bprint_chars(out, (char)byte, 1);
    }
}

static void append_login(AVBPrint *out, const struct url_login *own, const char *user, const char *password,
                         bool escape) {
    const size_t start = out->len;
    append_part(out, own->user_length ? own->user : NULL, own->user_length, user, escape);
    if (out->len > start || own->password) {
        av_bprintf(out, ":");
        append_part(out, own->password, own->password_length, password, escape);
    }
}

void url_append_with_login(AVBPrint *out, const char *url, const char *user, const char *password) {
    const struct url_login own = url_find_login(url);
    av_bprintf(out, "%.*s", (int)(own.user - url), url);
    const size_t start = out->len;
    append_login(out, &own, user, password, true);
    av_bprintf(out, "%s%s", out->len > start ? "@" : "", own.host);
}

static char *copy_part(const char *own, size_t own_length, const char *given) {
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    append_part(&out, own, own_length, given, false);
    char *copy = NULL;
    av_bprint_finalize(&out, av_bprint_is_complete(&out) ? &copy : NULL);
    return copy;
}

int url_copy_login(const char *url, const char *user, const char *password, char **user_copy,
                   char **password_copy) {
    const struct url_login own = url_find_login(url);
    *user_copy = *password_copy = NULL;
    if (!own.user_length && !own.password && !*user)
        return 0;
    *user_copy = copy_part(own.user_length ? own.user : NULL, own.user_length, user);
    *password_copy = copy_part(own.password, own.password_length, password);
    return *user_copy && *password_copy ? 0 : -ENOMEM;
}

void url_append_without_spaces(AVBPrint *out, const char *text) {
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        av_bprintf(out, *byte <= ' ' ? "%%%02X" : "%c", *byte);
}

void url_append_with_rtmp_login(AVBPrint *out, const char *url, const char *user, const char *password) {
    enum { PART_BYTES = 49 };
    const struct url_login own = url_find_login(url);
    AVBPrint login;
    av_bprint_init(&login, 0, AV_BPRINT_SIZE_AUTOMATIC);
    append_login(&login, &own, user, password, false);
    const size_t colon = strcspn(login.str, ":");
    const bool fits = login.len && strcspn(login.str, "/?#") == login.len && colon <= PART_BYTES &&
                      login.len - colon - 1 <= PART_BYTES;
    av_bprintf(out, "%.*s%s%s%s", (int)(own.user - url), url, fits ? login.str : "", fits ? "@" : "",
               own.host);
}
