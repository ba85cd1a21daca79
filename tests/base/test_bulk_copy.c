#include "base/bulk_copy.h"
#include "support/unit.h"

#include <string.h>

TEST(it_does_what_memcpy_does_at_any_alignment_and_size) {
    enum { LINE = 64, LONGEST = 4 * LINE, ROOM = LONGEST + 2 * LINE };
    uint64_t random = random_seed();
    uint8_t from[ROOM];
    for (int i = 0; i < ROOM; i++)
        from[i] = (uint8_t)random_between(&random, 1, UINT8_MAX);
    for (int offset = 0; offset < LINE; offset++) {
        for (size_t size = 0; size <= LONGEST; size++) {
            uint8_t got[ROOM] = {0};
            uint8_t wanted[ROOM] = {0};
            const uint8_t *source = from + random_between(&random, 0, LINE);
            assert_ptr_equal(bulk_copy(got + offset, source, size), got + offset);
            memcpy(wanted + offset, source, size);
            assert_memory_equal(got, wanted, ROOM);
        }
    }
}

TEST(it_packs_rows_in_either_direction) {
    enum { ROWS = 3, STRIDE = 200 };
    uint64_t random = random_seed();
    uint8_t from[ROWS][STRIDE];
    for (int i = 0; i < ROWS * STRIDE; i++)
        from[i / STRIDE][i % STRIDE] = (uint8_t)random_between(&random, 1, UINT8_MAX);
    for (size_t size = 1; size <= STRIDE; size++) {
        uint8_t down[ROWS * STRIDE + 1] = {0};
        uint8_t up[ROWS * STRIDE + 1] = {0};
        bulk_copy_rows(down, from[0], STRIDE, size, ROWS);
        bulk_copy_rows(up, from[ROWS - 1], -STRIDE, size, ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            assert_memory_equal(down + row * size, from[row], size);
            assert_memory_equal(up + row * size, from[ROWS - 1 - row], size);
        }
        assert_int_equal(down[ROWS * size] | up[ROWS * size], 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_does_what_memcpy_does_at_any_alignment_and_size),
                                       cmocka_unit_test(it_packs_rows_in_either_direction)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
