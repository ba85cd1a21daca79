/* A search sees what was last loaded into its pictures, even while a GPU is still loading it. */
#include "gpu/device.h"
#include "gpu/memory.h"
#include "motion/field_planes.h"
#include "motion/plan.h"
#include "support/trial.h"
#include "support/unit.h"

#include <string.h>

enum { SIDE = 256, PIXELS = SIDE * SIDE, BLOCK = 16, BLOCKS = PIXELS / BLOCK / BLOCK };
/* Uploading all this holds up a stream for far longer than the search takes. */
enum { DELAY_BYTES = 32 << 20, DELAYS = 64 };
enum { STALE = 200, EARLY = 10, LATE = 13 };

static struct picture *flat_picture(struct backend *backend, uint8_t level) {
    static uint8_t pixels[PIXELS];
    struct picture *picture = NULL;
    struct error error;
    memset(pixels, level, sizeof pixels);
    assert_int_equal(picture_create(backend, SIDE, SIDE, &picture, &error), 0);
    assert_int_equal(picture_load(picture, &(struct plane){pixels, SIDE, SIDE, SIDE}, &error), 0);
    return picture;
}

static void search_while_loading(bool late_is_reference) {
    struct backend *backend = trial_backend(BACKEND_CUDA);
    struct picture *early = flat_picture(backend, EARLY);
    struct picture *late = flat_picture(backend, STALE);
    struct search_job job = {.current = late_is_reference ? early : late,
                             .reference = late_is_reference ? late : early,
                             .options = {.method = METHOD_FULL, .block = BLOCK, .range = 1}};
    struct error error;
    struct searcher *searcher = NULL;
    assert_int_equal(field_planes_alloc(job.results, BLOCKS, &job.options, &error), 0);
    assert_int_equal(searcher_create(backend, &searcher, &error), 0);
    /* A kernel's first launch may wait for the whole GPU. */
    assert_int_equal(searcher_run(searcher, &(struct search_job *){&job}, 1, &error), 0);

    struct pinned_buffer source = {0};
    struct gpu_buffer decoded = {0};
    cuda_stream stream = NULL;
    assert_int_equal(pinned_buffer_reserve(&source, DELAY_BYTES, &error), 0);
    assert_int_equal(gpu_buffer_reserve(&decoded, DELAY_BYTES, &error), 0);
    assert_int_equal(gpu_stream_create(&stream, &error), 0);
    memset(source.data, LATE, DELAY_BYTES);
    for (int i = 0; i < DELAYS; i++)
        assert_int_equal(cuda.upload(decoded.data, source.data, DELAY_BYTES, stream), 0);
    const struct luma luma = {{pointer_to(decoded.data), SIDE, SIDE, SIDE}, stream, .gpu_step = 1};
    assert_int_equal(picture_begin_load(late, &luma, &error), 0);
    assert_int_equal(searcher_run(searcher, &(struct search_job *){&job}, 1, &error), 0);
    assert_int_equal(picture_end_load(late, &error), 0);
    for (int i = 0; i < BLOCKS; i++)
        assert_int_equal(job.results->sad[i], (LATE - EARLY) * BLOCK * BLOCK);

    cuda.stream_destroy(stream);
    gpu_buffer_free(&decoded);
    pinned_buffer_free(&source);
    searcher_destroy(searcher);
    field_planes_free(job.results);
    picture_destroy(early);
    picture_destroy(late);
}

/* Nothing waits for a load from the host, and each may go by another lane. */
TEST(the_last_of_many_loads_counts) {
    enum { LARGE = 1400, LOADS = 40 };
    static uint8_t pixels[LARGE * LARGE];
    struct picture *picture = NULL;
    struct error error;
    assert_int_equal(picture_create(trial_backend(BACKEND_CUDA), LARGE, LARGE, &picture, &error), 0);
    for (int level = 1; level <= LOADS; level++) {
        memset(pixels, level, sizeof pixels);
        assert_int_equal(
            picture_begin_load(picture, &(struct luma){.plane = {pixels, LARGE, LARGE, LARGE}}, &error), 0);
        assert_int_equal(picture_end_load(picture, &error), 0);
    }
    memset(pixels, 0, sizeof pixels);
    assert_int_equal(picture_read(picture, pixels, &error), 0);
    for (size_t i = 0; i < sizeof pixels; i++)
        assert_int_equal(pixels[i], LOADS);
    picture_destroy(picture);
}

static void search_into(struct searcher *searcher, struct search_job *job, struct field_planes *result) {
    struct error error;
    assert_int_equal(field_planes_alloc(job->results, BLOCKS, &job->options, &error), 0);
    assert_int_equal(searcher_run(searcher, &job, 1, &error), 0);
    *result = job->results[0];
}

/* It keeps the levels of its last frame, which may since have been loaded again or be wanted to another
 * depth. */
TEST(a_searcher_on_the_cpu_finds_what_a_new_one_would) {
    enum { PICTURES = 3, SEARCHES = 60 };
    struct backend *backend = trial_backend(BACKEND_CPU);
    uint64_t random = random_seed();
    struct trial scene = trial_create(&random, SIDE, SIDE, (struct search_options){.block = BLOCK});
    image_fill(&scene.reference, &random, PATTERN_SMOOTH);
    struct picture *pictures[PICTURES];
    for (int i = 0; i < PICTURES; i++)
        pictures[i] = flat_picture(backend, STALE);
    struct searcher *kept = NULL, *fresh = NULL;
    struct error error;
    assert_int_equal(searcher_create(backend, &kept, &error), 0);
    for (int i = 0; i < SEARCHES; i++) {
        struct picture *current = pictures[(i + 1) % PICTURES], *reference = pictures[i % PICTURES];
        image_fill_shifted(&scene.current, &scene.reference, random_between(&random, -9, 9), i % 7, &random,
                           3);
        assert_int_equal(picture_load(i % 5 == 4 ? reference : current, &scene.current.plane, &error), 0);
        struct search_job job = {
            current, reference,
            .options = {.method = METHOD_PYRAMID,
                        .block = BLOCK,
                        .range = i % 8 ? 16 : 100,
                        .preset = random_between(&random, PRESET_FAST, PRESET_ACCURATE)}};
        struct field_planes got, wanted;
        assert_int_equal(searcher_create(backend, &fresh, &error), 0);
        search_into(kept, &job, &got);
        search_into(fresh, &job, &wanted);
        assert_memory_equal(got.vectors, wanted.vectors, BLOCKS * sizeof *got.vectors);
        field_planes_free(&got);
        field_planes_free(&wanted);
        searcher_destroy(fresh);
    }
    searcher_destroy(kept);
    for (int i = 0; i < PICTURES; i++)
        picture_destroy(pictures[i]);
    trial_free(&scene);
}

TEST(a_search_waits_for_its_frame) {
    search_while_loading(false);
}

TEST(a_search_waits_for_its_reference) {
    search_while_loading(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_searcher_on_the_cpu_finds_what_a_new_one_would),
        cmocka_unit_test(the_last_of_many_loads_counts),
        cmocka_unit_test(a_search_waits_for_its_frame),
        cmocka_unit_test(a_search_waits_for_its_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
