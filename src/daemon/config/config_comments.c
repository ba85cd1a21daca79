#include "daemon/config/config_comments.h"

#include "daemon/config/settings.h"
#include "fleet/settings.h"
#include "options/options.h"
#include "video/url.h"

#include <ctype.h>
#include <libavutil/avstring.h>
#include <string.h>

#define DIGITS "0123456789"

static bool has_extension(const char *text) {
    const char *dot = strrchr(text, '.');
    return dot && dot[1 + strspn(dot + 1, DIGITS)] && !strpbrk(dot, " \t/");
}

static bool starts_with_space(const char *comment) {
    return !comment[1] || isblank((unsigned char)comment[1]);
}

static bool looks_like_path(const char *text) {
    return has_extension(text) || (strchr(text, '/') && !strpbrk(text, " \t"));
}

/* As in "cam #1.mp4" and "cam # 1.mp4", but not "cam.mp4 #yard" or "state ; holds streams.json". */
static bool may_continue_path(const char *value, const char *comment) {
    if (!starts_with_space(comment))
        return !has_extension(value) || has_extension(comment) || strchr(comment, '/');
    const char *rest = comment + 1 + strspn(comment + 1, " \t");
    if (isdigit((unsigned char)*rest))
        return looks_like_path(rest) || (!has_extension(value) && !rest[strspn(rest, DIGITS)]);
    return !has_extension(value) && looks_like_path(rest) && !strpbrk(rest, " \t");
}

static bool is_path(const char *key, const struct option_spec *option) {
    return (option && option->type == OPTION_PATH) ||
           (daemon_key_find(key) < DAEMON_KEYS && daemon_keys[daemon_key_find(key)].is_path) ||
           (fleet_key_find(key) < FLEET_KEYS && fleet_keys[fleet_key_find(key)].is_path);
}

bool config_comment_is_doubtful(const char *key, const char *value, const char *comment, bool whole_exists) {
    const struct option_spec *option = option_find(key);
    const bool is_url = option_key_matches("url", key);
    if (is_url && !url_local_path(value))
        return !starts_with_space(comment) && (strchr(comment, '@') || looks_like_path(comment));
    if (is_url ? !url_device_path(value) : is_path(key, option))
        return whole_exists || may_continue_path(value, comment);
    if (!option || option->type < OPTION_TEXT)
        return false;
    if (option->type >= OPTION_ZONE) /* ';' also parts corners */
        return strchr(value, ',') && strchr(comment, ',') &&
               !comment[strspn(comment, "0123456789.,;()[] \t")];
    return option->type == OPTION_SECRET || (option->type == OPTION_FFMPEG && av_stristr(key, "pass")) ||
           !starts_with_space(comment);
}
