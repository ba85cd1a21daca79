#include "video/url.h"

#include "base/text.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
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

const char *url_allowed_protocols(const char *url) {
    if (url_local_path(url))
        return "file,crypto,data";
    return "http,https,httpproxy,tcp,tls,udp,rtp,srtp,srt,rtmp,rtmps,crypto";
}

/* People type passwords unescaped, so the login runs to the last '@', whatever is in it. */
static const char *append_login(AVBPrint *out, const char *text) {
    const char *at = strrchr(text, '@');
    size_t user = strcspn(text, ":?");
    if (!at || text + user > at)
        return text;
    av_bprintf(out, "%.*s***", (int)user + 1, text);
    /* That '@' may instead be inside a query, in which case what follows it is secret too. */
    const char *query = strchr(text, '?');
    return query && query < at && memchr(query, '=', (size_t)(at - query)) ? "" : at;
}

static void append_location(AVBPrint *out, const char *text) {
    size_t path = strcspn(text, "?");
    av_bprintf(out, "%.*s", (int)path, text);
    for (text += path; *text; text += 1 + strcspn(text + 1, "&")) {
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
        append_location(&printer, append_login(&printer, rest + 3));
    }
    text_printable(out, size, rest ? redacted : url);
}
