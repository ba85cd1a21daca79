/* cmocka, and seeded randomness. $MVEC_SEED chooses another seed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint64_t random_seed(void) {
    const char *given = getenv("MVEC_SEED");
    return given ? strtoull(given, NULL, 10) : 1;
}

/* Both ends are included. */
static inline int random_between(uint64_t *state, int low, int high) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return low + (int)((*state >> 33) % (uint64_t)(high - low + 1));
}
