/* Runs the checks as cmocka tests, or times them. */
#include "checkasm/checkasm.h"

#include "base/clock.h"
#include "config.h"
#include "support/unit.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

static const char usage[] = "Usage: checkasm [--bench] [PATTERN]\n"
                            "PATTERN selects routines by name, as in 'avx2/step_*'. $MVEC_SEED chooses other "
                            "cases.\n";

/* The scalar code comes first. */
static const struct instruction_set sets[] = {
    {"scalar", &scalar_routines, &scalar_primitives, NULL},
#ifdef HAVE_AVX2
    {"avx2", &avx2_routines, &avx2_primitives, &sets[0]},
    {"avx512", &avx512_routines, &avx2_primitives, &sets[1]},
#endif
#ifdef HAVE_NEON
    {"neon", &neon_routines, &neon_primitives, &sets[0]},
#endif
#ifdef HAVE_DOT_PRODUCT
    {"dotprod", &neon_routines_dot, &neon_primitives_dot, &sets[1]},
#endif
};

/* One routine of one instruction set. */
struct subject {
    const struct instruction_set *set;
    const struct check *check;
    char name[64];
};

enum { MAX_SUBJECTS = 256, EXIT_SKIPPED = 77 };

void timer_start(struct run *run) {
    run->started = clock_monotonic();
}

void timer_stop(struct run *run, int calls) {
    run->seconds_per_call = (clock_monotonic() - run->started) / calls;
}

void output(struct run *run, const void *data, size_t size) {
    if (run->output)
        assert_int_equal(fwrite(data, 1, size, run->output), size);
}

static bool is_supported(const struct instruction_set *set) {
    const struct routines *supported[MAX_ROUTINES];
    bool found = false;
    for (int i = routines_list_supported(supported) - 1; i >= 0; i--)
        found |= supported[i] == set->routines;
    return found;
}

static bool has_its_own(const struct instruction_set *set, const struct check *check) {
    if (check->routine == PRIMITIVE)
        return set->primitives != set->base->primitives;
    return memcmp((const char *)set->routines + check->routine,
                  (const char *)set->base->routines + check->routine, sizeof set->routines->finish) != 0;
}

/* The result is to be freed. */
static char *output_of(const struct instruction_set *set, const struct check *check, uint64_t seed,
                       size_t *size) {
    char *bytes = NULL;
    struct run run = {set, seed, check->variant, .output = open_memstream(&bytes, size)};
    assert_non_null(run.output);
    check->function(&run);
    assert_int_equal(fclose(run.output), 0);
    return bytes;
}

static void matches_scalar(void **state) {
    const struct subject *subject = *state;
    if (!is_supported(subject->set)) {
        print_message("SKIPPED: this CPU has no %s\n", subject->set->routines->name);
        skip();
    }
    uint64_t seeds = random_seed();
    for (int i = 0; i < subject->check->cases; i++) {
        const uint64_t seed = (uint64_t)random_between(&seeds, 0, INT32_MAX - 1);
        size_t size = 0;
        size_t wanted_size = 0;
        char *got = output_of(subject->set, subject->check, seed, &size);
        char *wanted = output_of(&sets[0], subject->check, seed, &wanted_size);
        assert_true(size > 0 && size == wanted_size);
        size_t same = 0;
        while (same < size && got[same] == wanted[same])
            same++;
        free(got);
        free(wanted);
        if (same < size)
            fail_msg("%s differs from the scalar code at byte %zu of %zu, in case %d of MVEC_SEED=%llu",
                     subject->name, same, size, i, (unsigned long long)random_seed());
    }
}

/* The fastest of many runs, which is the one that other programs disturbed least. */
static double nanoseconds(const struct instruction_set *set, const struct check *check) {
    double best = INFINITY;
    const double end = clock_monotonic() + 0.2;
    for (int i = 0; i < 5 || clock_monotonic() < end; i++) {
        struct run run = {set, random_seed(), check->variant, .typical = true};
        check->function(&run);
        best = fmin(best, run.seconds_per_call);
    }
    return best * 1e9;
}

static void bench(const struct subject *subjects, size_t count) {
    printf("%-28s %14s %14s %9s\n", "routine", "ns a call", "scalar ns", "speed-up");
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        if (!is_supported(subject->set))
            continue;
        const double own = nanoseconds(subject->set, subject->check);
        const double scalar = nanoseconds(&sets[0], subject->check);
        printf("%-28s %14.1f %14.1f %9.1f\n", subject->name, own, scalar, scalar / own);
    }
}

/* Appends to the `count` subjects that there are, and returns the new count. */
static size_t list_subjects(struct subject *subjects, size_t count, const struct instruction_set *set,
                            const struct check *checks, const char *pattern) {
    for (const struct check *check = checks; check->name; check++) {
        assert_true(count < MAX_SUBJECTS);
        struct subject *subject = &subjects[count];
        *subject = (struct subject){.set = set, .check = check};
        snprintf(subject->name, sizeof subject->name, "%s/%s", set->name, check->name);
        count += has_its_own(set, check) && fnmatch(pattern, subject->name, 0) == 0;
    }
    return count;
}

int main(int argc, char **argv) {
    const bool timed = argc > 1 && strcmp(argv[1], "--bench") == 0;
    const char *pattern = argc > 1 + timed ? argv[1 + timed] : "*";
    if (COUNT_OF(sets) == 1) {
        puts("This build has no SIMD code.");
        return EXIT_SKIPPED;
    }
    static struct subject subjects[MAX_SUBJECTS];
    size_t count = 0;
    for (size_t i = 1; i < COUNT_OF(sets); i++) {
        count = list_subjects(subjects, count, &sets[i], primitive_checks, pattern);
        count = list_subjects(subjects, count, &sets[i], routine_checks, pattern);
    }
    if (!count || argc > 2 + timed) {
        fputs(usage, stderr);
        return 2;
    }
    if (timed) {
        bench(subjects, count);
        return 0;
    }
    struct CMUnitTest tests[MAX_SUBJECTS];
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){subjects[i].name, matches_scalar, .initial_state = &subjects[i]};
    return _cmocka_run_group_tests("checkasm", tests, count, NULL, NULL) != 0;
}
