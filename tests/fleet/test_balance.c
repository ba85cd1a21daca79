#include "base/integer.h"
#include "fleet/member/balance.h"
#include "support/unit.h"

#include <stdbool.h>

enum { MOST = 8, ROUNDS = 2000 };

struct fleet {
    struct share shares[MOST];
    int count, free_cameras, cameras, capacity;
};

static struct fleet random_fleet(uint64_t *random) {
    struct fleet fleet = {.count = random_between(random, 0, MOST),
                          .free_cameras = random_between(random, 0, 30)};
    const bool alike = random_between(random, 0, 1);
    fleet.cameras = fleet.free_cameras;
    for (int i = 0; i < fleet.count; i++) {
        fleet.shares[i] =
            (struct share){alike ? 20 : random_between(random, 0, 40), random_between(random, 0, 24), 0};
        fleet.cameras += fleet.shares[i].held;
        fleet.capacity += fleet.shares[i].capacity;
    }
    balance_shares(fleet.shares, fleet.count, fleet.free_cameras);
    return fleet;
}

TEST(all_that_fits_is_shared_and_no_move_would_make_it_more_even) {
    uint64_t random = random_seed();
    for (int round = 0; round < ROUNDS; round++) {
        const struct fleet fleet = random_fleet(&random);
        int total = 0;
        for (const struct share *a = fleet.shares; a < fleet.shares + fleet.count; a++) {
            assert_in_range(a->due, 0, a->capacity);
            total += a->due;
            for (const struct share *b = fleet.shares; b < fleet.shares + fleet.count; b++)
                assert_true((b->due + 1) * a->capacity >= a->due * b->capacity);
        }
        assert_int_equal(total, min_int(fleet.cameras, fleet.capacity));
    }
}

TEST(the_answer_holds_in_whatever_order_the_daemons_act) {
    uint64_t random = random_seed();
    for (int round = 0; round < ROUNDS; round++) {
        const struct fleet first = random_fleet(&random);
        struct fleet fleet = first;
        for (int step = 0; fleet.count && step < 60; step++) {
            struct share *actor = &fleet.shares[random_between(&random, 0, fleet.count - 1)];
            const int taken = clamp_int(actor->due - actor->held, -2, min_int(2, fleet.free_cameras));
            actor->held += taken;
            fleet.free_cameras -= taken;
            balance_shares(fleet.shares, fleet.count, fleet.free_cameras);
            for (int i = 0; i < fleet.count; i++)
                assert_int_equal(fleet.shares[i].due, first.shares[i].due);
        }
    }
}

TEST(a_newcomer_only_takes_and_a_death_only_gives) {
    uint64_t random = random_seed();
    for (int round = 0; round < ROUNDS; round++) {
        struct fleet fleet = random_fleet(&random);
        if (!fleet.count || fleet.count == MOST)
            continue;
        const int unassigned = max_int(0, fleet.cameras - fleet.capacity);
        for (int i = 0; i < fleet.count; i++)
            fleet.shares[i].held = fleet.shares[i].due;
        fleet.shares[fleet.count] = (struct share){.capacity = random_between(&random, 0, 40)};
        balance_shares(fleet.shares, fleet.count + 1, unassigned);
        for (int i = 0; i < fleet.count; i++)
            assert_true(fleet.shares[i].due <= fleet.shares[i].held);
        balance_shares(fleet.shares + 1, fleet.count - 1, unassigned + fleet.shares[0].held);
        for (int i = 1; i < fleet.count; i++)
            assert_true(fleet.shares[i].due >= fleet.shares[i].held);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_fits_is_shared_and_no_move_would_make_it_more_even),
        cmocka_unit_test(the_answer_holds_in_whatever_order_the_daemons_act),
        cmocka_unit_test(a_newcomer_only_takes_and_a_death_only_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
