/* Holds each backend against the scalar one, on seeded random cases. $MVEC_ROUNDS runs more of them. */
#include "config.h"
#include "motion/cuda/graph_cache.h"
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

static void expect_same(const struct trial *trial, const struct field_planes *got,
                        const struct field_planes *wanted) {
    const struct search_options *options = &trial->options;
    const int width = trial->current.plane.width, height = trial->current.plane.height;
    for (int field = 0; field < search_field_count(options); field++) {
        const struct search_options own = search_field_options(options, field);
        for (int plane = 0; plane < FIELD_PLANES; plane++) {
            const uint8_t *a = got[field].all[plane], *b = wanted[field].all[plane];
            const size_t bytes = plane_entry_bytes(plane);
            for (size_t i = 0; a && i < field_blocks_for(&own, width, height); i++)
                if (memcmp(a + i * bytes, b + i * bytes, bytes) != 0)
                    fail_msg("seed %llu, %dx%d, method %d, preset %d, block %d, range %d, subpel %d, lambda "
                             "%d: plane %d of field "
                             "%d differs at block %zu, whose vector is (%d, %d) and should be (%d, %d)",
                             (unsigned long long)random_seed(), width, height, options->method,
                             options->preset, options->block, options->range, options->subpel,
                             options->lambda, plane, field, i, got[field].vectors[i].dx,
                             got[field].vectors[i].dy, wanted[field].vectors[i].dx,
                             wanted[field].vectors[i].dy);
        }
    }
}

/* Frees the trials. */
static void compare(struct backend *tested, enum backend_kind standard, struct trial *trials, int count) {
    struct field_planes got[BACKEND_MAX_BATCH][MAX_JOB_FIELDS];
    struct field_planes wanted[BACKEND_MAX_BATCH][MAX_JOB_FIELDS];
    trials_run(tested, trials, count, got);
    trials_run(trial_backend(standard), trials, count, wanted);
    for (int i = 0; i < count; i++) {
        expect_same(&trials[i], got[i], wanted[i]);
        search_results_free(got[i]);
        search_results_free(wanted[i]);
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
    /* A fixed camera, in which only a part moves. */
    for (int y = random_between(random, 0, 3) ? height : random_between(random, 0, height / 2); y < height;
         y++)
        memcpy((uint8_t *)plane_row(&trial.current.plane, y), plane_row(&trial.reference.plane, y),
               (size_t)(y % 64 < 40 ? width : width / 2));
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
    options.block = 1 << random_between(random, method == METHOD_FULL ? 2 : 0, 6);
    options.occlusion = method == METHOD_PYRAMID && random_between(random, 0, 1);
    options.range = random_between(random, method == METHOD_FULL,
                                   method == METHOD_FULL ? 9 : 1 << random_between(random, 0, 11));
    options.subpel = 1 << random_between(random, 0, 4);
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
            struct field_planes wanted[MAX_JOB_FIELDS];
            struct error error;
            assert_int_equal(field_planes_alloc(&got, (size_t)trial.blocks, &trial.options, &error), 0);
            full_search_avx2(&(struct full_search){&trial.current.plane, &trial.reference.plane,
                                                   trial.options.block, trial.options.range,
                                                   trial.options.lambda, &got});
            trials_run(backend, &trial, 1, &wanted);
            expect_same(&trial, &got, wanted);
            field_planes_free(&got);
            search_results_free(wanted);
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

static struct trial guided_trial(uint64_t *random, int width, int height, int range) {
    struct search_options options = random_options(random, METHOD_FULL);
    options.range = range;
    options.appearance = false;
    options.partitions = random_between(random, 0, 1);
    options.block = options.partitions ? TREE_SIDE : options.block;
    struct trial trial = random_trial(random, width, height, options);
    const int reach = PYRAMID_MAX_RANGE * QUARTERS >> random_between(random, 0, 12);
    struct vector *predictors =
        random_between(random, 0, 3) ? calloc((size_t)trial.blocks, sizeof *predictors) : NULL;
    for (int i = 0; predictors && i < trial.blocks; i++)
        predictors[i] =
            vector_of(random_between(random, -reach, reach), random_between(random, -reach, reach));
    trial.guide.predictors = predictors;
    if (!random_between(random, 0, 2))
        trial.guide.region =
            (struct block){random_between(random, 0, width - 1), random_between(random, 0, height - 1),
                           random_between(random, 1, width), random_between(random, 1, height)};
    return trial;
}

/* Half of the sizes are whole blocks of 8x8, which have code of their own. */
static void guided_searches_match_scalar(void **state) {
    const int ranges[] = {1, 2, 3, 4, 5, 6, 7, 10, 12, 16, 17, 33, 64};
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int round = 0; round < rounds(); round++) {
        struct trial trials[COUNT_OF(ranges)];
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            const int most = clamp_int(1000 / ranges[i], 16, 150),
                      unit = random_between(&random, 0, 1) ? 8 : 1;
            trials[i] = guided_trial(&random, unit * random_between(&random, 1, most / unit),
                                     unit * random_between(&random, 1, most / unit), ranges[i]);
        }
        compare(backend, BACKEND_SCALAR, trials, COUNT_OF(ranges));
    }
}

TEST(large_guided_searches_on_cuda_match_cpu) {
    struct backend *backend = trial_backend(BACKEND_CUDA);
    uint64_t random = random_seed();
    struct trial trials[12];
    for (int i = 0; i < 12; i++)
        trials[i] = guided_trial(&random, 640 + i % 2 * 3, 360 - i % 3, 5 + 3 * i);
    compare(backend, BACKEND_CPU, trials, 12);
}

static void tiny_frames_match_scalar(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    const int sides[] = {1, 2, 3, 4, 5, 16, 17, 33};
    for (int round = 0; round < 8; round++) {
        struct trial trials[64];
        for (int i = 0; i < 64; i++) {
            struct search_options options = random_options(&random, round % 2 ? METHOD_FULL : METHOD_PYRAMID);
            options.block = round % 2 ? 4 << round / 2 : options.block;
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
            options.occlusion = false;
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
        ON(CPU, guided_searches_match_scalar),
        cmocka_unit_test(avx2_matches_avx512),
        ON(CUDA, recurring_shapes_match_scalar),
        ON(CUDA, full_search_matches_scalar),
        ON(CUDA, all_options_match_scalar),
        ON(CUDA, tiny_frames_match_scalar),
        ON(CUDA, guided_searches_match_scalar),
        cmocka_unit_test(large_guided_searches_on_cuda_match_cpu),
        cmocka_unit_test(large_frames_on_cuda_match_cpu),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
