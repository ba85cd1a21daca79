#include "support/unit.h"
#include "video/url.h"
#include "video/url_display.h"

static void expect_shown(const char *url, const char *wanted) {
    char shown[200];
    url_display(shown, sizeof shown, url);
    assert_string_equal(shown, wanted);
}

TEST(logins_and_queries_are_hidden) {
    expect_shown("rtsp://admin:secret@192.0.2.7/main", "rtsp://admin:***@192.0.2.7/main");
    expect_shown("rtsp://admin:a@b/c:d#e?f@192.0.2.7/main", "rtsp://***");
    expect_shown("rtsp://admin:a/c:d#e?f@192.0.2.7/main", "rtsp://admin:***@192.0.2.7/main");
    expect_shown("rtsp://me@example.org:secret@192.0.2.7/", "rtsp://me@example.org:***@192.0.2.7/");
    expect_shown("http://192.0.2.7/video?user=a&pwd=secret&token",
                 "http://192.0.2.7/video?user=***&pwd=***&***");
    expect_shown("http://192.0.2.7:81/video?pwd=sec@ret", "http://192.0.2.7:81/video?pwd=***");
    expect_shown("http://192.0.2.7/video?c2VjcmV0IQ==", "http://192.0.2.7/video?***");
    expect_shown("http://token@192.0.2.7/video", "http://***@192.0.2.7/video");
    expect_shown("http://token:@192.0.2.7/video", "http://***@192.0.2.7/video");
    expect_shown("srt://192.0.2.7:9000?passphrase=secret", "srt://192.0.2.7:9000?passphrase=***");
}

TEST(a_path_is_shown_only_as_far_as_it_is_known) {
    expect_shown("rtsps://192.0.2.7:7441/Zq7Xw4k9TbR?enableSrtp", "rtsps://192.0.2.7:7441/***");
    expect_shown("rtsp://192.0.2.7/admin/live/main", "rtsp://192.0.2.7/***");
    expect_shown("rtsp://192.0.2.7/live/1234", "rtsp://192.0.2.7/live/***");
    expect_shown("rtsp://192.0.2.7/live/12-34", "rtsp://192.0.2.7/live/***");
    expect_shown("rtsp://192.0.2.7/cam/Camera123/live", "rtsp://192.0.2.7/cam/***");
    expect_shown("rtsp://192.0.2.7/1/234/567", "rtsp://192.0.2.7/1/***");
    expect_shown("rtsp://192.0.2.7/main#secret", "rtsp://192.0.2.7/***");
    expect_shown("https://example.org/hls/secret/index.m3u8", "https://example.org/hls/***");
    expect_shown("rtsp://192.0.2.7/user=a&password=secret&channel=1", "rtsp://192.0.2.7/user=***");
    expect_shown("rtmp://192.0.2.7/live/main", "rtmp://192.0.2.7/live/***");
    expect_shown("rtmp://192.0.2.7/main", "rtmp://192.0.2.7/***");
}

TEST(a_mistyped_url_is_hidden) {
    static const char *const slips[] = {"rtsp:/admin:secret@192.0.2.7/main",
                                        "rtsp:admin:secret@192.0.2.7",
                                        "rtsp//cam/secret",
                                        "admin:secret@192.0.2.7/main",
                                        " rtsp://cam/secret",
                                        "\"rtsp://cam/secret\"",
                                        "rtsp:\\\\cam\\secret",
                                        "192.0.2.7/secret/a.m3u8",
                                        "cam:7441/secret",
                                        "cam/admin/secret/live",
                                        "cam?pwd=secret",
                                        "nvr/secret/index.m3u8",
                                        "rtsp:admin:secret",
                                        "rtsp:192.0.2.7?secret"};
    for (size_t i = 0; i < sizeof slips / sizeof *slips; i++)
        expect_shown(slips[i], "***");
    expect_shown("/dev/rtsp:/admin:secret@192.0.2.7/main", "/dev/***");
    expect_shown("rtsp://admin:secret192.0.2.7/main", "rtsp://admin:***");
    expect_shown("rtsp://admin:888888/main", "rtsp://admin:***");
    expect_shown("rtsp://admin:1234/abc@cam/main", "rtsp://***");
    expect_shown("rtsp://admin:a@b/c@cam/main", "rtsp://***");
}

TEST(harmless_names_are_shown_whole) {
    static const char *const names[] = {"rtsp://192.0.2.7:554/main",
                                        "rtsp://[2001:db8::7]:554/Streaming/Channels/101",
                                        "udp://@:5000",
                                        "rtsp://cam.example.org/h264Preview_01_sub",
                                        "rtsp://cam/axis-media/media.amp",
                                        "v4l2:///dev/video0",
                                        "/videos/what? 12:30 Küche.mp4",
                                        "rtsp://viewer:***@192.0.2.7/live/***"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        expect_shown(names[i], names[i]);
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
    expect_opened("rtsp://me:123456/a@cam/a", "", "", "rtsp://me:123456%2Fa@cam/a");
    expect_opened("rtsp://me:p@/word@192.0.2.7/a", "", "", "rtsp://me:p%40%2Fword@192.0.2.7/a");
}

TEST(a_login_that_could_be_a_host_is_ambiguous) {
    assert_true(url_find_login("rtsp://admin:1234/abc@cam/main").ambiguous);
    assert_true(url_find_login("rtsp://admin:1234#abc@cam/main").ambiguous);
    assert_true(url_find_login("rtsp://jo.doe@example.org:1234/abc@cam/main").ambiguous);
    assert_true(url_find_login("rtsp://admin:p@ss/word@cam/main").ambiguous);
    assert_true(url_find_login("rtsp://domain/admin:secret@cam/main").ambiguous);
    assert_true(url_find_login("http://relay:4022/udp/@239.0.0.1:1234").ambiguous);
    assert_true(url_find_login("rtsp://admin:1234/a?b=c@cam/main").ambiguous);
    assert_true(url_find_login("http://nvr:81/cams/front@192.0.2.7/main").ambiguous);
    assert_false(url_find_login("http://cam:81/video?user=jo@example.org&size=1/2").ambiguous);
    assert_false(url_find_login("http://relay:1984/api?src=rtsp://admin:secret@cam/main").ambiguous);
    assert_false(url_find_login("https://example.org/clip@2x.mp4").ambiguous);
    assert_false(url_find_login("http://me:secret@localhost:81/clip@2x.mp4").ambiguous);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logins_and_queries_are_hidden),
        cmocka_unit_test(a_path_is_shown_only_as_far_as_it_is_known),
        cmocka_unit_test(a_mistyped_url_is_hidden),
        cmocka_unit_test(a_login_that_could_be_a_host_is_ambiguous),
        cmocka_unit_test(harmless_names_are_shown_whole),
        cmocka_unit_test(names_stay_on_one_line_of_utf8),
        cmocka_unit_test(only_a_scheme_with_slashes_is_the_network),
        cmocka_unit_test(nobody_has_to_escape_a_login),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
