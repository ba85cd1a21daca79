/* libFuzzer's target for URLs, and for hiding their secrets. The input is a URL, a user, a password and a
 * line of FFmpeg's log, each ended by a zero. */
#include "video/url.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "video/redaction.h"
#include "video/url_display.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

/* Escaped, a login of two such parts still leaves most of a URL's room. */
enum { LONGEST_PART = 255 };

struct text {
    char text[URL_MAX_BYTES];
};

static struct text shown(const char *url) {
    struct text out;
    url_display(out.text, sizeof out.text, url);
    require_printable(out.text, sizeof out.text);
    return out;
}

static void check_any(const char *url, const char *user, const char *password) {
    char small[16];
    url_display(small, sizeof small, url);
    require_printable(small, sizeof small);
    REQUIRE(av_strstart(shown(url).text, small, NULL));
    if (url_local_path(url))
        return;
    const struct url_login login = url_find_login(url);
    REQUIRE(login.user + login.user_length <= login.host && login.host <= url + strlen(url));
    REQUIRE(!login.password || login.password + login.password_length + 1 == login.host);
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_AUTOMATIC);
    url_append_with_rtmp_login(&out, url, user, password);
    url_append_with_login(&out, url, user, password);
    av_bprint_clear(&out);
    url_append_without_spaces(&out, url);
    REQUIRE(!strpbrk(out.str, " \t\r\n"));
}

/* A well-formed login, as our own code writes it, with anything after its '@'. */
static struct text with_login(const char *user, const char *password, const char *rest) {
    struct text url;
    AVBPrint out;
    av_bprint_init_for_buffer(&out, url.text, sizeof url.text);
    url_append_with_login(&out, "rtsp://", user, password);
    av_bprintf(&out, "%.2000s", rest);
    return url;
}

static void check_login(const char *user, const char *password, const char *rest) {
    char *user_copy = NULL, *password_copy = NULL;
    REQUIRE(url_copy_login(with_login(user, password, "cam/main").text, "", "", &user_copy, &password_copy) ==
            0);
    REQUIRE(!strcmp(user_copy, user) && !strcmp(password_copy, password));
    av_free(user_copy);
    av_free(password_copy);
    /* A search could find the password in the host by chance. So the display must not depend on it at all. */
    const struct text expected = shown(with_login(user, "x", rest).text);
    REQUIRE(!strcmp(shown(with_login(user, password, rest).text).text, expected.text));
    if (strpbrk(password, "/?#"))
        return;
    /* People leave the other characters unescaped. */
    const struct text escaped = with_login(user, "", "");
    char *typed = av_asprintf("%.*s%s@%.2000s", (int)strlen(escaped.text) - 1, escaped.text, password, rest);
    REQUIRE(!strcmp(shown(typed).text, expected.text));
    av_free(typed);
}

/* The password is put into the middle of the line. It must go if it is a word that nothing shown begins. */
static void check_redaction(const char *url, const char *given, const char *password, const char *line) {
    static const char format[] = "Opening '%s' for reading";
    static struct input_options input;
    av_strlcpy(input.password, given, sizeof input.password);
    const struct text shown_url = shown(url);
    const size_t half = strlen(line) / 2;
    char *quoting = av_asprintf("%.*s%s%s", (int)half, line, password, line + half);
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    redact_line(&out, quoting, format, &(struct stream_secrets){url, shown_url.text, &input});
    char start[5];
    const bool is_word =
        av_strlcpy(start, password, sizeof start) >= sizeof start - 1 &&
        !password[strspn(password, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")];
    if (is_word && !av_stristr(format, start) && !av_stristr(shown_url.text, start))
        REQUIRE(!strstr(out.str, password));
    av_bprint_finalize(&out, NULL);
    av_free(quoting);
}

bool fuzz_url(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    char *url = input_text(&input);
    char *user = input_text(&input);
    char *password = input_text(&input);
    char *line = input_text(&input);
    check_any(url, user, password);
    /* No scheme of login allows a colon in a user's name. */
    const bool has_login = *url && strlen(url) < URL_MAX_BYTES && *user && !strchr(user, ':') &&
                           strlen(user) <= LONGEST_PART && *password && strlen(password) <= LONGEST_PART;
    if (has_login) {
        const char *rest = url_local_path(url) ? url : url_find_login(url).host;
        check_login(user, password, rest);
        check_redaction(url, password, password, line);
        check_redaction(with_login(user, password, rest).text, "", password, line);
    }
    free(url);
    free(user);
    free(password);
    free(line);
    return has_login;
}
