#include "support/unit.h"
#include "video/url.h"

static void expect_shown(const char *url, const char *wanted) {
    char shown[200];
    url_display(shown, sizeof shown, url);
    assert_string_equal(shown, wanted);
}

TEST(secrets_are_hidden) {
    expect_shown("rtsp://admin:secret@192.0.2.7/main", "rtsp://admin:***@192.0.2.7/main");
    expect_shown("rtsp://admin:a@b/c:d#e?f@192.0.2.7/main", "rtsp://admin:***@192.0.2.7/main");
    expect_shown("rtsp://me@example.org:secret@192.0.2.7/", "rtsp://me@example.org:***@192.0.2.7/");
    expect_shown("http://192.0.2.7/v?user=a&pwd=secret&token", "http://192.0.2.7/v?user=***&pwd=***&***");
    expect_shown("http://192.0.2.7:81/v?pwd=sec@ret", "http://192.0.2.7:***");
    expect_shown("http://192.0.2.7/v?pwd=sec@ret", "http://192.0.2.7/v?***");
    expect_shown("http://token@192.0.2.7/v", "http://***@192.0.2.7/v");
    expect_shown("rtsp://192.0.2.7/user=a&password=secret&channel=1", "rtsp://192.0.2.7/user=***");
    expect_shown("rtmp://192.0.2.7/live/secret", "rtmp://192.0.2.7/live/***");
    expect_shown("srt://192.0.2.7:9000?passphrase=secret", "srt://192.0.2.7:9000?passphrase=***");
}

TEST(harmless_names_are_shown_whole) {
    expect_shown("rtsp://192.0.2.7:554/main", "rtsp://192.0.2.7:554/main");
    expect_shown("/videos/what? 12:30 @ Küche.mp4", "/videos/what? 12:30 @ Küche.mp4");
}

TEST(names_stay_on_one_line_of_utf8) {
    expect_shown("a\nb\033[2J\xff\xc2\x9b.mp4", "a?b?[2J??.mp4");
    char shown[4];
    url_display(shown, sizeof shown, "aaü");
    assert_string_equal(shown, "aa");
}

TEST(only_a_scheme_with_slashes_is_the_network) {
    assert_string_equal(url_local_path("12:30.mp4"), "12:30.mp4");
    assert_string_equal(url_local_path("concat:a|b"), "concat:a|b");
    assert_string_equal(url_local_path("file:///a.mp4"), "/a.mp4");
    assert_null(url_local_path("rtsp://192.0.2.7/"));
}

static void expect_opened(const char *url, const char *user, const char *password, const char *wanted) {
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_AUTOMATIC);
    url_append_with_login(&out, url, user, password);
    assert_string_equal(out.str, wanted);
}

TEST(nobody_has_to_escape_a_login) {
    expect_opened("rtsp://192.0.2.7/a", "me", "p@/%41#? ;", "rtsp://me:p%40%2F%2541%23%3F%20;@192.0.2.7/a");
    expect_opened("rtsp://me:p@ss#1%@192.0.2.7/a", "", "", "rtsp://me:p%40ss%231%25@192.0.2.7/a");
    expect_opened("rtsp://me:a/b?c@192.0.2.7/a", "", "", "rtsp://me:a%2Fb%3Fc@192.0.2.7/a");
    expect_opened("rtsp://me:p%40ss@192.0.2.7/a", "other", "other", "rtsp://me:p%40ss@192.0.2.7/a");
    expect_opened("rtsp://me@192.0.2.7/a", "", "secret", "rtsp://me:secret@192.0.2.7/a");
    expect_opened("http://192.0.2.7:81/a@b", "", "", "http://192.0.2.7:81/a@b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_hidden),
        cmocka_unit_test(harmless_names_are_shown_whole),
        cmocka_unit_test(names_stay_on_one_line_of_utf8),
        cmocka_unit_test(only_a_scheme_with_slashes_is_the_network),
        cmocka_unit_test(nobody_has_to_escape_a_login),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
