#include "support/unit.h"
#include "video/url.h"

#include <string.h>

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
    assert_null(strstr(url_allowed_protocols("http://192.0.2.7/"), "file"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_hidden),
        cmocka_unit_test(harmless_names_are_shown_whole),
        cmocka_unit_test(names_stay_on_one_line_of_utf8),
        cmocka_unit_test(only_a_scheme_with_slashes_is_the_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
