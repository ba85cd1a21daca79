#include "support/unit.h"
#include "video/redaction.h"
#include "video/url.h"
#include "video/url_display.h"

#include <stdio.h>

/* FFmpeg's message is "Failed: " and `argument`. `option` is given the value `value`. */
static void expect(const char *url, const char *option, const char *value, const char *argument,
                   const char *wanted) {
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct error error;
    assert_int_equal(options_set(&options, option, value, &error), 0);
    char shown[URL_MAX_BYTES], line[256], result[256];
    url_display(shown, sizeof shown, url);
    snprintf(line, sizeof line, "Failed: %s", argument);
    AVBPrint out;
    av_bprint_init_for_buffer(&out, result, sizeof result);
    redact_line(&out, line, "Failed: %s", &(struct stream_secrets){url, shown, &options.input});
    assert_string_equal(result + sizeof "Failed:", wanted);
}

TEST(ordinary_words_stay) {
    expect("rtsp://admin:hunter2@cam/main", "user", "",
           "Connection refused, a=rtpmap:96 H264/90000 yuv420p10le",
           "Connection refused, a=rtpmap:96 H264/90000 yuv420p10le");
    expect("rtsp://admin:hunter2@cam/main", "user", "", "'rtsp://admin:hunter2@cam/main', now",
           "'rtsp://admin:***@cam/main', now");
}

TEST(a_secret_is_found_unescaped_extended_or_cut) {
    expect("http://admin:%21Hunter2@cam/", "user", "", "Bad login !Hunter2", "Bad login ***");
    expect("http://admin:my%20secret@cam/", "user", "", "Bad login my secret", "Bad login *** ***");
    expect("http://cam/live/%7Ek7x9q2mz", "user", "", "/live/~k7x9q2mz", "***");
    expect("http://cam/hls/k7x9q2mz.m3u8", "user", "", "URI=\"k7x9q2mz0.ts\"", "***");
    expect("http://cam/", "ffmpeg.rw_timeout", "12hunter2", "chars 'unter2'", "chars ***");
}

TEST(a_secret_is_found_where_a_url_usually_has_none) {
    expect("http://Tok3n@cam/", "password", "a1b2", "'http://Tok3n:a1b2@cam/0.ts'", "'***'");
    expect("http://cam/", "ffmpeg.referer", "http://k7x9q2mz", "value http://k7x9q2mz.", "value ***");
}

TEST(a_secret_may_be_punctuation_or_several_words) {
    expect("http://cam/", "password", "!$#", "Bad login !$#", "Bad login ***");
    expect("http://admin:!$*-+!@cam/", "user", "", "Bad login !$*-+!", "Bad login ***");
    expect("srt://cam:1?passphrase=go to ! Failed", "user", "", "srt://cam:1?passphrase=go to ! Failed",
           "srt://cam:1?passphrase=***");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_words_stay),
        cmocka_unit_test(a_secret_is_found_unescaped_extended_or_cut),
        cmocka_unit_test(a_secret_is_found_where_a_url_usually_has_none),
        cmocka_unit_test(a_secret_may_be_punctuation_or_several_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
