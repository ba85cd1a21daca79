#include "video/url_display.h"

#include "base/text.h"
#include "video/input/file/sequence.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

/* What cameras' usual paths are made of. None names an account, as a password would follow that. */
static const char path_words[] =
    "1080p 720p amp api av avi axis bin cam camera cgi ch channel channels clip ext flv h264 h265 hd hevc "
    "high "
    "hls index isapi jpeg jpg live low m3u8 main master media mjpeg mjpg mkv mov mp4 mpd onvif playlist "
    "preview "
    "profile realmonitor sd sdp smp snapshot stream streaming sub ts unicast video y4m";

/* A token can end in '=', so a query's keys are not safe either. */
static const char query_keys[] =
    "channel key latency mode passphrase password pwd stream streamid subtype token user username";

/* The length of the longest of `words` with which `text` begins. */
static size_t match_word(const char *text, const char *words) {
    size_t longest = 0;
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length > longest && !av_strncasecmp(text, words, length))
            longest = length;
    }
    return longest;
}

/* A single character, or known words and short numbers. `digits` counts those of the whole path, which must
 * be too few for a PIN. A word with three digits is a common password. */
static bool is_safe_segment(const char *text, const char *end, int *digits) {
    enum { MOST_DIGITS = 3 };
    const bool single = end - text == 1;
    int own_digits = 0;
    bool has_word = false;
    while (text < end) {
        const size_t word = match_word(text, path_words);
        if (!word && !single && !strchr(DIGITS "._-", *text))
            return false;
        has_word |= word > 0;
        own_digits += !word && av_isdigit(*text);
        text += word ? word : 1;
    }
    *digits += own_digits;
    return *digits <= MOST_DIGITS && own_digits + has_word <= MOST_DIGITS;
}

static void append_hidden_pair(AVBPrint *out, const char *text) {
    const size_t key = match_word(text, query_keys);
    av_bprintf(out, "%.*s***", key && text[key] == '=' ? (int)key + 1 : 0, text);
}

/* All from the first unknown segment on is hidden. In RTMP, all but the application's name is a key. */
static void append_path(AVBPrint *out, const char *text, bool rtmp) {
    for (int segments = 0, digits = 0; *text == '/'; segments++) {
        const char *end = text + 1 + strcspn(text + 1, "/?");
        av_bprintf(out, "/");
        if (!is_safe_segment(text + 1, end, &digits) || (rtmp && (segments || *end != '/'))) {
            append_hidden_pair(out, text + 1);
            return;
        }
        av_bprintf(out, "%.*s", (int)(end - text - 1), text + 1);
        text = end;
    }
    for (; *text; text += 1 + strcspn(text + 1, "&")) {
        av_bprintf(out, "%c", *text);
        append_hidden_pair(out, text + 1);
    }
}

/* Returns what follows the port, or NULL if there is no host and port, as where the '@' was forgotten. */
static const char *append_host(AVBPrint *out, const char *text) {
    size_t host = *text == '[' ? 1 + strspn(text + 1, HOST_CHARACTERS ":%") : strspn(text, HOST_CHARACTERS);
    host += text[host] == ']';
    const bool has_port = text[host] == ':';
    const size_t length = has_port ? host + 1 + strspn(text + host + 1, DIGITS) : host;
    if (strcspn(text, "/?") == length && (!has_port || strtol(text + host + 1, NULL, 10) <= UINT16_MAX)) {
        av_bprintf(out, "%.*s", (int)length, text);
        return text + length;
    }
    av_bprintf(out, "%.*s***", has_port ? (int)host + 1 : 0, text);
    return NULL;
}

static void append_network(AVBPrint *out, const char *url) {
    const struct url_login login = url_find_login(url);
    av_bprintf(out, "%.*s", (int)(login.user - url), url);
    if (login.ambiguous) {
        av_bprintf(out, "***");
        return;
    }
    /* A user with no password may be a token. */
    if (login.user_length || login.password_length)
        av_bprintf(out, "%.*s***", login.password_length ? (int)login.user_length + 1 : 0, login.user);
    if (login.host > login.user)
        av_bprintf(out, "@");
    const char *path = append_host(out, login.host);
    if (path)
        append_path(out, path, av_stristart(url, "rtmp", NULL));
}

static bool names_images(const char *path) {
    struct sequence images = {0};
    const bool found = sequence_is_pattern(path) && sequence_find(&images, path, &(struct error){0}) == 0;
    sequence_free(&images);
    return found;
}

void url_display(char *out, size_t size, const char *url) {
    char redacted[URL_MAX_BYTES];
    AVBPrint printer;
    av_bprint_init_for_buffer(&printer, redacted, sizeof redacted);
    const char *path = url_device_path(url) ? url_device_path(url) : url_local_path(url);
    const char *mistyped = path ? url_find_mistyped(path) : NULL;
    if (!path)
        append_network(&printer, url);
    else if (mistyped && !names_images(path))
        av_bprintf(&printer, "%.*s***", (int)(mistyped - url), url);
    else
        av_bprintf(&printer, "%s", url);
    text_printable(out, size, redacted);
}
