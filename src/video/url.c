#include "video/url.h"

#include "base/text.h"

#include <libavutil/avstring.h>
#include <string.h>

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

struct login {
    const char *user, *password, *host;
    size_t user_length, password_length;
};

static bool is_host_and_port(const char *text, size_t length) {
    size_t host = strcspn(text, ":");
    return *text == '[' || host >= length ||
           (host + 1 < length && host + 1 + strspn(text + host + 1, "0123456789") == length);
}

/* People type passwords unescaped. So a login may hold '/', '?' or '#', unless what precedes is a host. */
static struct login find_login(const char *url) {
    const char *text = strstr(url, "://") + 3;
    struct login login = {.user = text, .host = text};
    size_t authority = strcspn(text, "/?#");
    const char *at = strchr(text, '@');
    if (!at || (at > text + authority && is_host_and_port(text, authority)))
        return login;
    at = memrchr(at, '@', strcspn(at, "/"));
    login.host = at + 1;
    login.user_length = (size_t)(at - text);
    const char *colon = memchr(text, ':', login.user_length);
    if (colon) {
        login.user_length = (size_t)(colon - text);
        login.password = colon + 1;
        login.password_length = (size_t)(at - login.password);
    }
    return login;
}

bool url_has_user(const char *url) {
    return find_login(url).user_length;
}

bool url_has_password(const char *url) {
    return !url_local_path(url) && find_login(url).password;
}

/* What comes from a URL keeps the escapes that it has. */
static void append_escaped(AVBPrint *out, const char *text, size_t length, bool from_url) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        bool is_escape = from_url && byte == '%' && av_isxdigit(text[i + 1]) && av_isxdigit(text[i + 2]);
        if (!is_escape && (byte <= ' ' || strchr("%/?#@", byte)))
            av_bprintf(out, "%%%02X", byte);
        else
            av_bprint_chars(out, (char)byte, 1);
    }
}

size_t url_append_with_login(AVBPrint *out, const char *url, const char *user, const char *password) {
    struct login own = find_login(url);
    av_bprintf(out, "%.*s", (int)(own.user - url), url);
    size_t start = out->len;
    if (own.user_length)
        append_escaped(out, own.user, own.user_length, true);
    else
        append_escaped(out, user, strlen(user), false);
    if (out->len > start || own.password) {
        av_bprintf(out, ":");
        if (own.password)
            append_escaped(out, own.password, own.password_length, true);
        else
            append_escaped(out, password, strlen(password), false);
    }
    size_t length = out->len - start;
    av_bprintf(out, "%s%s", length ? "@" : "", own.host);
    return length;
}

/* To be safe, all up to the last '@' is taken for a login. One with no password may be a token. */
static const char *append_login(AVBPrint *out, const char *text) {
    const char *at = strrchr(text, '@');
    size_t user = strcspn(text, ":?");
    if (!at || at == text || (text + user > at && text + strcspn(text, "/") < at))
        return text;
    av_bprintf(out, "%.*s***", text + user > at ? 0 : (int)user + 1, text);
    /* That '@' may instead be inside a query, in which case what follows it is secret too. */
    const char *equals = strchr(text, '=');
    return equals && equals < at && strpbrk(text, "/?") && strpbrk(text, "/?") < equals ? "" : at;
}

/* How much of a host and path can be shown. Some cameras take "user=a&password=b" as a path, and in RTMP all
 * after the application's name is a key. */
static size_t harmless_length(const char *text, size_t length, bool rtmp) {
    const char *equals = memchr(text, '=', length);
    const char *slash = rtmp ? memchr(text, '/', length) : NULL;
    if (equals)
        length = (size_t)(equals - text) + 1;
    if (!slash || slash >= text + length)
        return length;
    const char *second = memchr(slash + 1, '/', (size_t)(text + length - slash - 1));
    return (size_t)((second ? second : slash) - text) + 1;
}

static void append_location(AVBPrint *out, const char *text, bool rtmp) {
    size_t path = strcspn(text, "?");
    size_t shown = harmless_length(text, path, rtmp);
    av_bprintf(out, "%.*s%s", (int)shown, text, shown < path ? "***" : "");
    for (text += path; shown == path && *text; text += 1 + strcspn(text + 1, "&")) {
        size_t key = strcspn(text + 1, "=&");
        av_bprintf(out, "%.*s***", text[1 + key] == '=' ? (int)key + 2 : 1, text);
    }
}

void url_display(char *out, size_t size, const char *url) {
    char redacted[URL_MAX_BYTES];
    const char *rest = strstr(url, "://");
    if (rest) {
        AVBPrint printer;
        av_bprint_init_for_buffer(&printer, redacted, sizeof redacted);
        av_bprintf(&printer, "%.*s://", (int)(rest - url), url);
        append_location(&printer, append_login(&printer, rest + 3),
                        av_stristr(url, "rtmp://") || av_stristr(url, "rtmps://"));
    }
    text_printable(out, size, rest ? redacted : url);
}
