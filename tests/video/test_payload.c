#include "support/unit.h"
#include "video/input/rtp/payload.h"

#include <stdio.h>

static const uint8_t h264[8] = {0x65, 0x88}, jpeg[8] = {0, 0, 0, 0, 1, 50, 2, 2}, other[8] = {0xff, 0xff};

/* The payload type that FFmpeg is told of, when the camera gives `type` that encoding. */
static int type_for_ffmpeg(int type, const char *encoding, const uint8_t payload[static 8]) {
    char text[128];
    snprintf(text, sizeof text, "m=video 0 RTP/AVP %d\na=rtpmap:%d %s\n", type, type, encoding);
    struct sdp sdp;
    assert_int_equal(sdp_parse(text, &sdp, &(struct error){0}), 0);
    const struct rtp_packet packet = {.type = type, .payload = payload, .payload_size = 8};
    struct payload_choice choice;
    assert_true(payload_vote(&(struct payload_poll){0}, &sdp, &packet, &choice));
    assert_int_equal(choice.type, type);
    return choice.format.type;
}

TEST(a_static_type_that_is_given_to_another_codec_becomes_dynamic) {
    assert_int_equal(type_for_ffmpeg(26, "H264/90000", h264), 96);
    assert_int_equal(type_for_ffmpeg(33, "H264/90000", h264), 96);
    assert_int_equal(type_for_ffmpeg(34, "H263-1998/90000", other), 96);
}

TEST(other_types_are_kept) {
    assert_int_equal(type_for_ffmpeg(26, "JPEG/90000", jpeg), 26);
    assert_int_equal(type_for_ffmpeg(32, "mpv/90000", other), 32);
    assert_int_equal(type_for_ffmpeg(34, "H263/90000", other), 34);
    assert_int_equal(type_for_ffmpeg(98, "H264/90000", h264), 98);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_static_type_that_is_given_to_another_codec_becomes_dynamic),
        cmocka_unit_test(other_types_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
