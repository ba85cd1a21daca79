/* Holds each backend against the scalar one, on seeded random cases. $MVEC_ROUNDS runs more of them. */
#include "config.h"
#include "motion/cuda/graph_cache.h"
#include "motion/field_planes.h"
#include "motion/full.h"
#include "support/trial.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

/* Pixel comparisons that one case may cost the scalar code. */
enum { CASE_BUDGET = 6 * 1000 * 1000 };

static int rounds(void) {
    const char *given = getenv("MVEC_ROUNDS");
    return given ? (int)strtol(given, NULL, 10) : 2;
}

static int confidence_at(const struct field_planes *planes, int index) {
    return planes->confidence ? planes->confidence[index] : 0;
}

static uint32_t activity_at(const struct field_planes *planes, int index) {
    return planes->activity ? planes->activity[index] : 0;
}

static void expect_same(const struct trial *trial, const struct field_planes *got,
                        const struct field_planes *wanted) {
    const struct search_options *options = &trial->options;
    for (int i = 0; i < trial->blocks; i++) {
        struct vector a = got->vectors[i];
        struct vector b = wanted->vectors[i];
        if (a.dx != b.dx || a.dy != b.dy || got->sad[i] != wanted->sad[i] ||
            confidence_at(got, i) != confidence_at(wanted, i) ||
            activity_at(got, i) != activity_at(wanted, i))
            fail_msg(
                "seed %llu, %dx%d, method %d, preset %d, block %d, range %d, subpel %d, lambda %d: block %d "
                "has vector, SAD, confidence and activity (%d, %d) %u %d %u, not (%d, %d) %u %d %u",
                (unsigned long long)random_seed(), trial->current.plane.width, trial->current.plane.height,
                options->method, options->preset, options->block, options->range, options->subpel,
                options->lambda, i, a.dx, a.dy, got->sad[i], confidence_at(got, i), activity_at(got, i), b.dx,
                b.dy, wanted->sad[i], confidence_at(wanted, i), activity_at(wanted, i));
    }
    if (options->appearance)
        assert_memory_equal(got->appearance, wanted->appearance,
                            (size_t)trial->blocks * sizeof *got->appearance);
}

/* Frees the trials. */
static void compare(struct backend *tested, enum backend_kind standard, struct trial *trials, int count) {
    struct field_planes got[BACKEND_MAX_BATCH];
    struct field_planes wanted[BACKEND_MAX_BATCH];
    trials_run(tested, trials, count, got);
    trials_run(trial_backend(standard), trials, count, wanted);
    for (int i = 0; i < count; i++) {
        expect_same(&trials[i], &got[i], &wanted[i]);
        field_planes_free(&got[i]);
        field_planes_free(&wanted[i]);
        trial_free(&trials[i]);
    }
}

static struct trial random_trial(uint64_t *random, int width, int height, struct search_options options) {
    struct trial trial = trial_create(random, width, height, options);
    enum pattern pattern = (enum pattern)random_between(random, 0, PATTERNS - 1);
    image_fill(&trial.reference, random, pattern);
    int reach = options.range ? min_int(options.range + 2, 70) : 20;
    int dx = random_between(random, -reach, reach);
    int dy = random_between(random, -reach, reach);
    if (random_between(random, 0, 2))
        image_fill_shifted(&trial.current, &trial.reference, dx, dy, random,
                           3 * random_between(random, 0, 1));
    else
        image_fill(&trial.current, random, pattern);
    return trial;
}

static struct search_options full(int block, int range) {
    return (struct search_options){.method = METHOD_FULL, .block = block, .range = range};
}

/* None half of the time, and otherwise of any size. */
static int random_lambda(uint64_t *random) {
    return random_between(random, 0, 1)
               ? 0
               : random_between(random, 1, MAX_LAMBDA >> random_between(random, 0, 8));
}

static struct search_options random_options(uint64_t *random, enum search_method method) {
    struct search_options options = {.method = (int)method};
    options.block = 4 << random_between(random, 0, 3);
    options.range = random_between(random, method == METHOD_FULL,
                                   method == METHOD_FULL ? 9 : 1 << random_between(random, 0, 11));
    options.subpel = 1 << random_between(random, 0, 2);
    options.preset = random_between(random, 0, PRESETS - 1);
    options.confidence = random_between(random, 0, 1);
    options.activity = random_between(random, 0, 1);
    options.all_corners = random_between(random, 0, 1);
    options.appearance = random_between(random, 0, 3) > 0;
    options.lambda = random_lambda(random);
    return options;
}

static struct trial trial_of_range(uint64_t *random, int range) {
    int area = CASE_BUDGET / ((2 * range + 1) * (2 * range + 1)) + 2048;
    int width = random_between(random, 1, min_int(400, 2 * (int)sqrt(area)));
    int height = random_between(random, 1, min_int(150, area / width));
    struct search_options options = full(4 << random_between(random, 0, 3), range);
    options.lambda = random_lambda(random);
    return random_trial(random, width, height, options);
}

/* Each batch has every range, and mixes sizes and blocks. */
static void full_search_matches_scalar(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int round = 0; round < rounds(); round++) {
        struct trial trials[FULL_MAX_RANGE];
        for (int range = 1; range <= FULL_MAX_RANGE; range++)
            trials[range - 1] = trial_of_range(&random, range);
        compare(backend, BACKEND_SCALAR, trials, FULL_MAX_RANGE);
    }
}

/* On such a CPU the backend leaves it only a few blocks. */
TEST(avx2_matches_avx512) {
#ifdef HAVE_AVX2
    uint64_t random = random_seed();
    struct backend *backend = trial_backend(BACKEND_CPU);
    if (strstr(backend_info(backend)->device, "AVX-512")) {
        for (int i = 0; i < rounds() * FULL_MAX_RANGE; i++) {
            struct trial trial = trial_of_range(&random, 1 + i % FULL_MAX_RANGE);
            struct field_planes got;
            struct field_planes wanted;
            struct error error;
            assert_int_equal(field_planes_alloc(&got, (size_t)trial.blocks, &trial.options, &error), 0);
            full_search_avx2(&(struct full_search){&trial.current.plane, &trial.reference.plane,
                                                   trial.options.block, trial.options.range,
                                                   trial.options.lambda, &got});
            trials_run(backend, &trial, 1, &wanted);
            expect_same(&trial, &got, &wanted);
            field_planes_free(&got);
            field_planes_free(&wanted);
            trial_free(&trial);
        }
        return;
    }
#endif
    print_message("SKIPPED: there is no AVX-512\n");
    skip();
}

/* Each batch mixes the methods and all their options. Long, thin frames have the deepest pyramids. */
static void all_options_match_scalar(void **state) {
    enum { COUNT = 48, AREA = 16000 };
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int round = 0; round < rounds(); round++) {
        struct trial trials[COUNT];
        for (int i = 0; i < COUNT; i++) {
            int one = random_between(&random, 1, i % 6 ? 200 : 2200);
            int other = random_between(&random, 1, min_int(150, AREA / one));
            bool upright = random_between(&random, 0, 1);
            struct search_options options =
                random_options(&random, i % 4 == 3 ? METHOD_FULL : METHOD_PYRAMID);
            if (i % 12 == 0)
                options.range = PYRAMID_MAX_RANGE;
            trials[i] = random_trial(&random, upright ? other : one, upright ? one : other, options);
        }
        compare(backend, BACKEND_SCALAR, trials, COUNT);
    }
}

static void tiny_frames_match_scalar(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    const int sides[] = {1, 2, 3, 4, 5, 16, 17, 33};
    for (int round = 0; round < 8; round++) {
        struct trial trials[64];
        for (int i = 0; i < 64; i++) {
            struct search_options options = random_options(&random, round % 2 ? METHOD_FULL : METHOD_PYRAMID);
            options.block = 4 << round / 2;
            trials[i] = random_trial(&random, sides[i % 8], sides[i / 8], options);
        }
        compare(backend, BACKEND_SCALAR, trials, 64);
    }
}

/* Small batches of pyramids are replayed from graphs. These come round again with other pictures and
 * options, and are of more shapes than are kept. */
static void recurring_shapes_match_scalar(void **state) {
    enum { SHAPES = CACHED_GRAPHS + 6, MOST = 3 };
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int i = 0; i < 2 * SHAPES; i++) {
        const int shape = i % SHAPES;
        struct trial trials[MOST];
        for (int job = 0; job <= shape % MOST; job++) {
            struct search_options options = random_options(&random, METHOD_PYRAMID);
            options.block = 8 << random_between(&random, 0, 2);
            options.range = 16;
            options.preset = (shape + job) / 2 % PRESETS;
            trials[job] = random_trial(&random, 20 + 4 * shape, 24, options);
        }
        compare(backend, BACKEND_SCALAR, trials, 1 + shape % MOST);
    }
}

/* The scalar code is too slow for these, so the SIMD code, which is held to it above, stands in. */
TEST(large_frames_on_cuda_match_cpu) {
    struct backend *backend = trial_backend(BACKEND_CUDA);
    uint64_t random = random_seed();
    const struct {
        int width, height, range;
    } cases[] = {
        {176, 144, 64}, {352, 288, 47}, {720, 576, 32},  {854, 480, 24},  {1280, 720, 16},  {1921, 1081, 9},
        {32768, 1, 5},  {1, 32768, 5},  {7680, 4320, 2}, {4320, 7680, 1}, {32768, 1012, 2}, {1012, 32768, 1},
    };
    for (int round = 0; round < 8; round++) {
        struct trial trials[COUNT_OF(cases)];
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct search_options options = random_options(&random, round % 2 ? METHOD_FULL : METHOD_PYRAMID);
            options.block = 4 << round / 2;
            options.range = round % 2 ? cases[i].range : 0;
            trials[i] = random_trial(&random, cases[i].width, cases[i].height, options);
        }
        compare(backend, BACKEND_CPU, trials, COUNT_OF(cases));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON(CPU, full_search_matches_scalar),
        ON(CPU, all_options_match_scalar),
        ON(CPU, tiny_frames_match_scalar),
        cmocka_unit_test(avx2_matches_avx512),
        ON(CUDA, recurring_shapes_match_scalar),
        ON(CUDA, full_search_matches_scalar),
        ON(CUDA, all_options_match_scalar),
        ON(CUDA, tiny_frames_match_scalar),
        cmocka_unit_test(large_frames_on_cuda_match_cpu),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
