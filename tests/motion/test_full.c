/* What a vector means, shown on every backend with results that are known beforehand. */
#include "motion/field_planes.h"
#include "support/trial.h"
#include "support/unit.h"

static struct trial full_trial(uint64_t *random, int width, int height, int block, int range) {
    return trial_create(random, width, height,
                        (struct search_options){.method = METHOD_FULL, .block = block, .range = range});
}

/* Frees the trial. */
static void expect_block(struct backend *backend, struct trial *trial, int index, int dx, int dy, int sad) {
    struct field_planes result[MAX_JOB_FIELDS];
    trials_run(backend, trial, 1, &result);
    assert_int_equal(result->vectors[index].dx, dx * QUARTERS);
    assert_int_equal(result->vectors[index].dy, dy * QUARTERS);
    assert_int_equal(result->sad[index], sad);
    search_results_free(result);
    trial_free(trial);
}

static void known_shifts_are_recovered(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    const int shifts[][2] = {{0, 0}, {3, -2}, {-8, 8}, {8, -8}, {-1, -7}};
    for (int block = 4; block <= 32; block *= 2) {
        for (size_t i = 0; i < COUNT_OF(shifts); i++) {
            struct trial trial = full_trial(&random, 96, 64, block, 8);
            image_fill(&trial.reference, &random, PATTERN_NOISE);
            image_fill_shifted(&trial.current, &trial.reference, shifts[i][0], shifts[i][1], &random, 0);
            expect_block(backend, &trial, 32 / block * (96 / block + 1), shifts[i][0], shifts[i][1], 0);
        }
    }
}

static void partial_blocks_count_only_their_own_pixels(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    const int areas[] = {32 * 32, 3 * 32, 32 * 5, 3 * 5};
    for (int i = 0; i < 4; i++) {
        struct trial trial = full_trial(&random, 35, 37, 32, 4);
        image_fill_value(&trial.current, 255);
        image_fill_value(&trial.reference, 0);
        expect_block(backend, &trial, i, 0, 0, 255 * areas[i]);
    }
}

static void mark(struct image *image, int x, int y) {
    image->memory[plane_row(&image->plane, y) + x - image->memory] = 200;
}

/* A dot in the frame, and two in the reference that match it equally well. The first must win. */
static void ties_go_to_length_then_dy_then_dx(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    const int pairs[][4] = {{5, 0, -3, -3}, {0, -5, -5, 0}, {5, 0, 0, 5}, {-4, 2, 4, 2}, {3, -3, -3, 3}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct trial trial = full_trial(&random, 28, 28, 4, 6);
        image_fill_value(&trial.current, 0);
        image_fill_value(&trial.reference, 0);
        mark(&trial.current, 13, 13);
        mark(&trial.reference, 13 + pairs[i][0], 13 + pairs[i][1]);
        mark(&trial.reference, 13 + pairs[i][2], 13 + pairs[i][3]);
        expect_block(backend, &trial, 3 * 7 + 3, pairs[i][0], pairs[i][1], 0);
    }
}

/* Only the reference's corner pixel matches, so the block must move wholly out of the frame. */
static void the_reference_repeats_its_edges(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int corner = 0; corner < 2; corner++) {
        struct trial trial = full_trial(&random, 7, 7, 8, 10);
        image_fill_value(&trial.current, 200);
        image_fill_value(&trial.reference, 0);
        mark(&trial.reference, 6 * corner, 6 * corner);
        expect_block(backend, &trial, 0, corner ? 6 : -6, corner ? 6 : -6, 0);
    }
}

/* Following a dot saves a SAD of 400, and its vector is 2 pixels long. */
static void a_vector_must_save_more_than_lambda_charges(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int block = 8; block <= 32; block *= 2) {
        for (int lambda = 199; lambda <= 200; lambda++) {
            struct trial trial = full_trial(&random, 64, 64, block, 6);
            trial.options.lambda = lambda;
            image_fill_value(&trial.current, 0);
            image_fill_value(&trial.reference, 0);
            mark(&trial.current, 3, 4);
            mark(&trial.reference, 4, 3);
            if (lambda < 200)
                expect_block(backend, &trial, 0, 1, -1, 0);
            else
                expect_block(backend, &trial, 0, 0, 0, 400);
        }
    }
}

static void the_dearest_candidates_do_not_wrap_around(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    for (int block = 4; block <= 32; block *= 2) {
        struct trial trial = full_trial(&random, 32, 32, block, FULL_MAX_RANGE);
        trial.options.lambda = MAX_LAMBDA;
        image_fill_value(&trial.current, 255);
        image_fill_value(&trial.reference, 0);
        expect_block(backend, &trial, 0, 0, 0, 255 * block * block);
    }
}

/* A dot of 200 makes a mean of 3 in a whole block, and of 13 in one of 2 x 8 pixels. */
static void activity_is_the_distance_from_the_rounded_mean(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    struct trial trial = full_trial(&random, 18, 8, 8, 1);
    trial.options.activity = true;
    image_fill_value(&trial.current, 0);
    image_fill(&trial.reference, &random, PATTERN_NOISE);
    mark(&trial.current, 3, 3);
    mark(&trial.current, 17, 7);
    struct field_planes result[MAX_JOB_FIELDS];
    trials_run(backend, &trial, 1, &result);
    const uint32_t wanted[] = {197 + 63 * 3, 0, 187 + 15 * 13};
    assert_memory_equal(result->activity, wanted, sizeof wanted);
    search_results_free(result);
    trial_free(&trial);
}

/* Dots of 200 in blocks of 64 pixels have a mean of 3.125 and a variance of 615.2. In the first block the dot
 * has moved, and in the second it has grown twice as bright. */
static void appearance_tells_motion_from_light(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    struct trial trial = full_trial(&random, 32, 8, 8, 2);
    trial.options.appearance = true;
    image_fill_value(&trial.current, 0);
    image_fill_value(&trial.reference, 0);
    mark(&trial.current, 3, 3);
    mark(&trial.reference, 4, 3);
    mark(&trial.current, 12, 4);
    trial.reference.memory[plane_row(&trial.reference.plane, 4) + 12 - trial.reference.memory] = 100;
    struct field_planes result[MAX_JOB_FIELDS];
    trials_run(backend, &trial, 1, &result);
    const struct appearance wanted[4] = {{.mean = 50,
                                          .rest_mean = 50,
                                          .variance = 2460,
                                          .rest_residual = 2460,
                                          .corner = 2460 * 4 / 5,
                                          .is_landmark = 1},
                                         {.mean = 50, .rest_mean = 25, .variance = 2460, .is_landmark = 1}};
    assert_memory_equal(result->appearance, wanted, sizeof wanted);
    search_results_free(result);
    trial_free(&trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_ALL_BACKENDS(known_shifts_are_recovered),
        ON_ALL_BACKENDS(partial_blocks_count_only_their_own_pixels),
        ON_ALL_BACKENDS(ties_go_to_length_then_dy_then_dx),
        ON_ALL_BACKENDS(the_reference_repeats_its_edges),
        ON_ALL_BACKENDS(a_vector_must_save_more_than_lambda_charges),
        ON_ALL_BACKENDS(the_dearest_candidates_do_not_wrap_around),
        ON_ALL_BACKENDS(appearance_tells_motion_from_light),
        ON_ALL_BACKENDS(activity_is_the_distance_from_the_rounded_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
