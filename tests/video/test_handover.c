/* When a stream's NVDEC decoder is freed. The decoder is a mock, so that no GPU is needed. */
#include "support/unit.h"
#include "video/decode/handover.h"

struct decoder {
    bool has_nvdec, reorders;
    int closes;
};

const char nvdec_refusal[] = "refused";

bool decoder_has_nvdec(const struct decoder *decoder) {
    return decoder->has_nvdec;
}

bool decoder_reorders(const struct decoder *decoder) {
    return decoder->reorders;
}

void decoder_close(struct decoder *decoder) {
    if (decoder)
        decoder->closes++;
}

bool decoder_is_software(const struct decoder *decoder) {
    return !decoder->has_nvdec;
}

static void ignore(struct nvdec_broker *broker, enum nvdec_state state) {
    (void)broker;
    (void)state;
}

static bool outlasts(struct decoder decoder, enum connection_end end) {
    struct handover handover = {.broker = &(struct nvdec_broker){.note = ignore}};
    handover_end(&handover, &decoder, end);
    const bool is_kept = !decoder.closes;
    assert_int_equal(handover.state, is_kept ? NVDEC_RUNNING : NVDEC_NONE);
    handover_free(&handover);
    assert_int_equal(decoder.closes, 1);
    return is_kept;
}

TEST(only_a_decoder_that_is_sound_and_holds_no_frames_is_kept_for_the_next_connection) {
    assert_true(outlasts((struct decoder){.has_nvdec = true}, ENDED_BY_INPUT));
    assert_false(outlasts((struct decoder){.has_nvdec = true}, ENDED_BY_FAULT));
    assert_false(outlasts((struct decoder){.has_nvdec = true, .reorders = true}, ENDED_BY_INPUT));
    assert_false(outlasts((struct decoder){0}, ENDED_BY_INPUT));
}

TEST(stopping_waits_for_none_of_nvdecs_decoders_to_be_freed) {
    assert_true(outlasts((struct decoder){.has_nvdec = true}, ENDED_FOR_GOOD));
    assert_true(outlasts((struct decoder){.has_nvdec = true, .reorders = true}, ENDED_FOR_GOOD));
    assert_false(outlasts((struct decoder){0}, ENDED_FOR_GOOD));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_decoder_that_is_sound_and_holds_no_frames_is_kept_for_the_next_connection),
        cmocka_unit_test(stopping_waits_for_none_of_nvdecs_decoders_to_be_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
