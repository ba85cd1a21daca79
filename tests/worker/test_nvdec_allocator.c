/* Each test has a GPU of its own. */
#include "base/clock.h"
#include "options/options.h"
#include "support/unit.h"
#include "worker/nvdec_allocator.h"

#include <libavutil/cpu.h>

enum { SMALL = 640 * 360, LARGE = 1920 * 1080, HOLDERS = 3, REFUSED = 3 };

static atomic_bool never;

static enum nvdec_verdict ask(struct nvdec_client *client, int pixels, bool is_starting) {
    return nvdec_client_ask(client, (struct nvdec_claim){.pixels = pixels, .is_starting = is_starting},
                            &never);
}

static void join(struct nvdec_client *client, int gpu, int pixels, bool is_in_gpu_worker) {
    *client = (struct nvdec_client){.pixel_rate = 25.0 * pixels, .is_rate_measured = true};
    nvdec_client_join(client, gpu, is_in_gpu_worker);
}

static void start(struct nvdec_client *client, int gpu, enum nvdec_state outcome) {
    join(client, gpu, SMALL, true);
    assert_int_equal(ask(client, SMALL, false), NVDEC_GRANTED);
    nvdec_client_note_state(client, outcome);
}

/* The GPU turns out to have only so many decoders as there are holders. */
static void fill(struct nvdec_client clients[HOLDERS + REFUSED], int gpu) {
    for (int i = 0; i < HOLDERS + REFUSED; i++)
        start(&clients[i], gpu, i < HOLDERS ? NVDEC_RUNNING : NVDEC_NONE);
}

TEST(a_camera_starts_in_software_while_another_decoder_is_being_made) {
    static struct nvdec_client first, second;
    start(&first, 0, NVDEC_RUNNING);
    nvdec_client_note_state(&first, NVDEC_NONE);
    assert_int_equal(ask(&first, SMALL, false), NVDEC_GRANTED);
    join(&second, 0, SMALL, true);
    assert_int_equal(ask(&second, SMALL, true), NVDEC_BUSY);
    nvdec_client_note_state(&first, NVDEC_RUNNING);
    assert_int_equal(ask(&second, SMALL, false), NVDEC_GRANTED);
    assert_int_equal(ask(&first, SMALL, false), NVDEC_GRANTED);
}

/* With so many streams, it would otherwise count them all at each keyframe of each. */
TEST(among_thousands_a_stream_that_got_no_decoder_waits_before_it_competes_again) {
    enum { GPU = MAX_GPUS - 1, CROWD = 2000 };
    static struct nvdec_client holders[HOLDERS + REFUSED], crowd[CROWD];
    fill(holders, GPU);
    for (int i = 0; i < CROWD; i++)
        join(&crowd[i], GPU, SMALL, true);
    assert_int_equal(ask(&crowd[0], SMALL, false), NVDEC_TAKEN);
    nvdec_client_leave(&holders[0]);
    assert_int_equal(ask(&crowd[0], SMALL, false), NVDEC_TAKEN);
    assert_int_not_equal(ask(&crowd[0], SMALL, true), NVDEC_TAKEN);
}

TEST(a_large_stream_takes_the_decoder_of_one_small_one) {
    static struct nvdec_client small[HOLDERS + REFUSED], peer, large;
    fill(small, 1);
    assert_int_equal(ask(&small[HOLDERS], SMALL, false), NVDEC_REFUSED);
    join(&peer, 1, SMALL * 3 / 2, true);
    assert_int_equal(ask(&peer, SMALL, false), NVDEC_TAKEN);
    assert_int_equal(ask(&small[0], SMALL, false), NVDEC_GRANTED);

    join(&large, 1, LARGE, true);
    assert_int_equal(ask(&large, LARGE, false), NVDEC_TAKEN);
    assert_int_equal(ask(&small[0], SMALL, false), NVDEC_TAKEN);
    assert_int_equal(ask(&small[1], SMALL, false), NVDEC_GRANTED);
    nvdec_client_note_state(&small[0], NVDEC_NONE);
    assert_int_equal(ask(&peer, SMALL, false), NVDEC_TAKEN);
    assert_int_equal(ask(&large, LARGE, false), NVDEC_GRANTED);
}

TEST(only_a_much_larger_stream_changes_workers) {
    static struct nvdec_client small[HOLDERS + REFUSED], medium, large;
    fill(small, 2);
    join(&medium, 2, 3 * SMALL, false);
    join(&large, 2, LARGE, false);
    assert_false(nvdec_client_outranks(&medium));
    assert_true(nvdec_client_outranks(&large));
}

TEST(a_stream_changes_workers_for_the_decoder_of_a_camera_that_has_long_been_offline) {
    enum { GPU = 6, HOUR = 3600 };
    static struct nvdec_client holders[HOLDERS + REFUSED], offline, other;
    fill(holders, GPU);
    nvdec_client_leave(&holders[0]);
    for (int i = 1; i < HOLDERS; i++) {
        holders[i].pixel_rate = 25.0 * LARGE;
        holders[i].active_at -= HOUR;
    }
    nvdec_client_join(&offline, GPU, true);
    join(&other, GPU, LARGE, false);
    assert_false(nvdec_client_outranks(&other));
    offline.active_at -= HOUR;
    assert_true(nvdec_client_outranks(&other));
    ask(&offline, LARGE, false);
    assert_false(nvdec_client_outranks(&other));
}

TEST(a_stream_is_ranked_by_when_its_frames_arrived_however_late_they_are_decoded) {
    enum { GPU = 9, RATE = 25 };
    static struct nvdec_client holders[HOLDERS + REFUSED], peer;
    fill(holders, GPU);
    join(&peer, GPU, SMALL, true);
    assert_int_equal(ask(&peer, SMALL, false), NVDEC_TAKEN);

    /* Two frames, and then the keyframe to which it has skipped. */
    const double start = clock_monotonic() - 30;
    nvdec_client_note_frames(&holders[0], SMALL, start, 0);
    nvdec_client_note_frames(&holders[0], SMALL, start + 1.0 / RATE, 3);
    nvdec_client_note_frames(&holders[0], (4 * RATE - 1) * SMALL, start + 4, 0);
    assert_int_equal(ask(&holders[0], SMALL, false), NVDEC_GRANTED);

    nvdec_client_note_frames(&holders[0], RATE * SMALL, start + 8, 0);
    assert_int_equal(ask(&holders[0], SMALL, false), NVDEC_TAKEN);
}

static void lag(struct nvdec_client *client, double seconds) {
    for (int i = 0; i < 100; i++)
        nvdec_client_note_frames(client, SMALL, clock_monotonic() - seconds, seconds);
}

TEST(no_decoder_is_made_while_the_others_are_behind) {
    static struct nvdec_client running, other;
    start(&running, 3, NVDEC_RUNNING);
    running.granted_at = 0;
    join(&other, 3, SMALL, true);
    lag(&running, 0.5);
    assert_int_equal(ask(&other, SMALL, true), NVDEC_BUSY);
    lag(&running, 0.001);
    assert_int_equal(ask(&other, SMALL, false), NVDEC_GRANTED);
}

TEST(decoders_are_still_made_if_the_streams_that_want_them_are_behind_in_software) {
    enum { GPU = 8 };
    static struct nvdec_client running, bystander, other;
    start(&running, GPU, NVDEC_RUNNING);
    running.granted_at = 0;
    join(&bystander, GPU, SMALL, true);
    join(&other, GPU, SMALL, true);
    clock_sleep_until(clock_monotonic() + 1);
    lag(&running, 0.5);
    lag(&bystander, 0.5);
    assert_int_equal(ask(&other, SMALL, false), NVDEC_BUSY);
    lag(&running, 0.5);
    lag(&other, 0.001);
    assert_int_equal(ask(&other, SMALL, false), NVDEC_BUSY);
    lag(&running, 0.5);
    lag(&other, 0.5);
    assert_int_equal(ask(&bystander, SMALL, true), NVDEC_BUSY);
    assert_int_equal(ask(&other, SMALL, false), NVDEC_GRANTED);
    nvdec_client_note_state(&other, NVDEC_RUNNING);
    lag(&bystander, 0.5);
    assert_int_equal(ask(&bystander, SMALL, false), NVDEC_BUSY);
}

/* Another's decoder is being made, and the cores have no room. */
static enum nvdec_verdict start_beside(int in_software, struct nvdec_claim claim, int gpu) {
    static struct nvdec_client clients[MAX_GPUS][16];
    struct nvdec_client *making = &clients[gpu][0], *waiting = &clients[gpu][1];
    join(making, gpu, SMALL, true);
    assert_int_equal(ask(making, SMALL, false), NVDEC_GRANTED);
    for (int i = 2; i < 2 + in_software; i++) {
        join(&clients[gpu][i], gpu, LARGE, false);
        clients[gpu][i].is_in_software = true;
    }
    nvdec_client_join(waiting, gpu, true);
    claim.is_starting = true;
    return nvdec_client_ask(waiting, claim, &never);
}

TEST(a_camera_stops_waiting_for_a_decoder_only_if_many_more_are_in_software) {
    assert_int_equal(start_beside(12, (struct nvdec_claim){.pixels = LARGE}, 4), NVDEC_BUSY);
    assert_int_equal(start_beside(12, (struct nvdec_claim){.pixels = LARGE, .is_fixed = true}, 7),
                     NVDEC_BUSY);
    assert_int_equal(start_beside(8, (struct nvdec_claim){.pixels = LARGE}, 5), NVDEC_GRANTED);
}

TEST(a_camera_that_declares_few_pixels_a_second_waits_only_if_fixed_or_among_very_many) {
    struct nvdec_claim claim = {.pixels = SMALL, .frame_rate = 5};
    assert_int_equal(start_beside(8, claim, 11), NVDEC_BUSY);
    assert_int_equal(start_beside(8, (struct nvdec_claim){.pixels = SMALL}, 12), NVDEC_GRANTED);
    static struct nvdec_client others[400];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        nvdec_client_join(&others[i], 10, false);
    assert_int_equal(start_beside(8, claim, 10), NVDEC_GRANTED);
    claim.is_fixed = true;
    assert_int_equal(start_beside(8, claim, 13), NVDEC_GRANTED);
}

int main(void) {
    setenv("MVEC_TIMER_SCALE", "0.0002", 1);
    av_cpu_force_count(4);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_camera_starts_in_software_while_another_decoder_is_being_made),
        cmocka_unit_test(among_thousands_a_stream_that_got_no_decoder_waits_before_it_competes_again),
        cmocka_unit_test(a_large_stream_takes_the_decoder_of_one_small_one),
        cmocka_unit_test(only_a_much_larger_stream_changes_workers),
        cmocka_unit_test(a_stream_changes_workers_for_the_decoder_of_a_camera_that_has_long_been_offline),
        cmocka_unit_test(a_stream_is_ranked_by_when_its_frames_arrived_however_late_they_are_decoded),
        cmocka_unit_test(no_decoder_is_made_while_the_others_are_behind),
        cmocka_unit_test(decoders_are_still_made_if_the_streams_that_want_them_are_behind_in_software),
        cmocka_unit_test(a_camera_stops_waiting_for_a_decoder_only_if_many_more_are_in_software),
        cmocka_unit_test(a_camera_that_declares_few_pixels_a_second_waits_only_if_fixed_or_among_very_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
