#include "base/name_map.h"
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

enum { NAMES = 50 };

TEST(it_agrees_with_an_array_and_stays_in_order) {
    uint64_t random = random_seed();
    struct name_map map = {0};
    int *items[NAMES] = {0};
    size_t count = 0;
    for (int step = 0; step < 5000; step++) {
        const int number = random_between(&random, 0, NAMES - 1);
        char name[16];
        snprintf(name, sizeof name, "%d", number);
        assert_ptr_equal(name_map_find(&map, name), items[number]);
        if (random_between(&random, 0, 1)) {
            int *item = name_map_ensure(&map, name, sizeof *item);
            assert_int_equal(*item, items[number] ? number + 1 : 0);
            *item = number + 1;
            count += !items[number];
            items[number] = item;
        } else {
            name_map_remove(&map, name);
            count -= items[number] != NULL;
            items[number] = NULL;
        }
        assert_int_equal(map.count, count);
        for (size_t i = 1; i < map.count; i++)
            assert_true(strcmp(map.entries[i - 1].name, map.entries[i].name) < 0);
    }
    name_map_clear(&map, NULL);
    assert_null(name_map_find(&map, "0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_an_array_and_stays_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
