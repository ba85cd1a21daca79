#include "daemon/config/config_comments.h"

#include "daemon/config/settings.h"
#include "fleet/settings.h"
#include "options/options.h"
#include "video/url.h"

#include <ctype.h>
#include <libavutil/avstring.h>
#include <string.h>

static bool has_extension(const char *text) {
    const char *dot = strrchr(text, '.');
    return dot && isalnum((unsigned char)dot[1]) && !strpbrk(dot, " \t/");
}

static bool starts_with_space(const char *comment) {
    return !comment[1] || isblank((unsigned char)comment[1]);
}

/* As in "cam #1.mp4" and "cam # 1.mp4", but not "cam.mp4 #yard". */
static bool may_continue_path(const char *value, const char *comment) {
    return starts_with_space(comment)
               ? !has_extension(value) && has_extension(comment)
               : !has_extension(value) || has_extension(comment) || strchr(comment, '/');
}

static bool is_path(const char *key, const struct option_spec *option) {
    return (option && option->type == OPTION_PATH) ||
           (daemon_key_find(key) < DAEMON_KEYS && daemon_keys[daemon_key_find(key)].is_path) ||
           (fleet_key_find(key) < FLEET_KEYS && fleet_keys[fleet_key_find(key)].is_path);
}

bool config_comment_is_doubtful(const char *key, const char *value, const char *comment) {
    const struct option_spec *option = option_find(key);
    const bool is_url = option_key_matches("url", key);
    if (is_url && !url_local_path(value)) /* only a password can hold a space */
        return !starts_with_space(comment) && !url_has_password(value) && strchr(comment, '@');
    if (is_url ? !url_device_path(value) : is_path(key, option))
        return may_continue_path(value, comment);
    if (!option || option->type < OPTION_TEXT)
        return false;
    if (option->type == OPTION_ZONE || option->type == OPTION_MASK) /* ';' also parts corners */
        return strchr(value, ',') && strchr(comment, ',') &&
               !comment[strspn(comment, "0123456789.,;()[] \t")];
    return option->type == OPTION_SECRET || (option->type == OPTION_FFMPEG && av_stristr(key, "pass")) ||
           !starts_with_space(comment);
}
