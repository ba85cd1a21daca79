#include "support/unit.h"
#include "video/decode/skipping.h"

#include <math.h>

enum {
    FRAMES = 100,
    H264_REFERENCE = 0x41,
    H264_UNREFERENCED = 0x01,
    HEVC_REFERENCE = 2,
    HEVC_UNREFERENCED = 0
};

static bool skips(struct skipping *skipping, enum AVCodecID codec, int head, int layer, double pts,
                  double interval) {
    uint8_t data[] = {0,    0, 1, (uint8_t)head, codec == AV_CODEC_ID_H264 ? 0x80 : (uint8_t)(layer + 1),
                      0x80, 0};
    return skipping_judge(skipping, &(AVCodecParameters){.codec_id = codec},
                          &(AVPacket){.data = data, .size = sizeof data}, pts,
                          (struct sampling){-0.5, interval});
}

TEST(only_frames_that_are_neither_referred_to_nor_chosen_are_left_out) {
    struct skipping skipping = {0};
    int left_out = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        const bool is_reference = frame % 2 == 0;
        const bool skipped = skips(&skipping, AV_CODEC_ID_H264,
                                   is_reference ? H264_REFERENCE : H264_UNREFERENCED, 0, frame, 5);
        assert_int_equal(skipped, frame >= REMEMBERED_PACKETS && !is_reference && frame % 5);
        if (!skipped)
            assert_int_equal(skipping_count_before(&skipping, frame), left_out);
        left_out = skipped ? left_out + 1 : 0;
    }
}

TEST(a_lower_temporal_layer_of_hevc_is_decoded) {
    struct skipping skipping = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        const int layer = frame % 2 ? 2 : frame % 4 / 2;
        assert_int_equal(
            skips(&skipping, AV_CODEC_ID_HEVC, layer ? HEVC_UNREFERENCED : HEVC_REFERENCE, layer, frame, 4),
            frame >= REMEMBERED_PACKETS && layer == 2);
    }
}

TEST(nothing_is_left_out_without_a_cap_or_without_timestamps) {
    struct skipping skipping[3] = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        assert_false(skips(&skipping[0], AV_CODEC_ID_H264, H264_UNREFERENCED, 0, frame, 0));
        assert_false(skips(&skipping[1], AV_CODEC_ID_H264, H264_UNREFERENCED, 0, NAN, 5));
        assert_false(skips(&skipping[2], AV_CODEC_ID_H264, H264_UNREFERENCED, 0, 7, 5));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_frames_that_are_neither_referred_to_nor_chosen_are_left_out),
        cmocka_unit_test(a_lower_temporal_layer_of_hevc_is_decoded),
        cmocka_unit_test(nothing_is_left_out_without_a_cap_or_without_timestamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
