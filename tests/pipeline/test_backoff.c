#include "base/integer.h"
#include "pipeline/streams/backoff.h"
#include "support/unit.h"

#include <math.h>

static long milliseconds(struct backoff *backoff, struct attempt attempt, double chance) {
    return lround(1000 * backoff_after(backoff, attempt, chance));
}

static void waits_double_up_to_a_cap_and_are_jittered(void **state) {
    (void)state;
    struct backoff longest = {0};
    struct backoff shortest = {0};
    for (int i = 0; i < 2000; i++) {
        assert_int_equal(milliseconds(&longest, (struct attempt){0}, 1), 250 << min_int(i, 4));
        assert_int_equal(milliseconds(&shortest, (struct attempt){0}, 0), 125 << min_int(i, 4));
    }
}

static void a_hung_attempt_counts_as_waiting(void **state) {
    (void)state;
    struct backoff backoff = {.failures = 9};
    assert_int_equal(milliseconds(&backoff, (struct attempt){.seconds = 3}, 1), 1000);
    assert_int_equal(milliseconds(&backoff, (struct attempt){.seconds = 4}, 1), 250);
}

static void only_a_steady_connection_starts_it_afresh(void **state) {
    (void)state;
    struct backoff backoff = {.failures = 9};
    assert_int_equal(milliseconds(&backoff, (struct attempt){.seconds = 1, .delivered = true}, 1), 3000);
    backoff_after(&backoff, (struct attempt){.seconds = 60, .delivered = true}, 1);
    assert_int_equal(milliseconds(&backoff, (struct attempt){0}, 1), 500);
}

static void a_refused_login_is_tried_four_times_in_half_an_hour(void **state) {
    (void)state;
    static const int seconds[] = {30, 120, 480, 1800, 1800};
    struct backoff backoff = {0};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        assert_int_equal(milliseconds(&backoff, (struct attempt){.login_refused = true}, 0),
                         1000 * seconds[i]);
        backoff_after(&backoff, (struct attempt){0}, 0); /* a locked camera may refuse to connect */
    }
}

static void a_camera_that_crashes_waits_ever_longer_although_it_delivers(void **state) {
    (void)state;
    struct backoff backoff = {0};
    const struct attempt crash = {.seconds = 60, .delivered = true, .crashed = true};
    for (int i = 0; i < 20; i++)
        assert_int_equal(milliseconds(&backoff, crash, 0), 1000 * min_int(1 << i, 300));
    assert_int_equal(milliseconds(&backoff, (struct attempt){600, .delivered = true, .crashed = true}, 0),
                     1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_double_up_to_a_cap_and_are_jittered),
        cmocka_unit_test(a_hung_attempt_counts_as_waiting),
        cmocka_unit_test(only_a_steady_connection_starts_it_afresh),
        cmocka_unit_test(a_refused_login_is_tried_four_times_in_half_an_hour),
        cmocka_unit_test(a_camera_that_crashes_waits_ever_longer_although_it_delivers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
