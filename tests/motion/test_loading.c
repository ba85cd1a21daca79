/* A picture is searched while the GPU is still loading it. */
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
    const struct luma luma = {{pointer_to(decoded.data), SIDE, SIDE, SIDE}, stream, 1};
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

TEST(a_search_waits_for_its_frame) {
    search_while_loading(false);
}

TEST(a_search_waits_for_its_reference) {
    search_while_loading(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_waits_for_its_frame),
        cmocka_unit_test(a_search_waits_for_its_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
