#include "pipeline/streams/frame_queue.h"
#include "support/unit.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum { SIDE = 8, FRAMES = 250 };

struct rig {
    struct engine *engine;
    struct frame_queue *queue;
    struct stream_options options;
    sem_t news;
    double stale_at;
};

static void post(void *news) {
    sem_post(news);
}

static int set_up(void **state) {
    static struct rig rig;
    struct error error;
    rig.stale_at = 0;
    sem_init(&rig.news, 0, 0);
    *state = &rig;
    if (engine_start(BACKEND_CPU, 0, &rig.engine, &error) < 0)
        return -1;
    rig.options = STREAM_OPTIONS_DEFAULT;
    rig.queue = frame_queue_create(rig.engine, &rig.options, post, &rig.news);
    return rig.queue ? 0 : -1;
}

static int tear_down(void **state) {
    struct rig *rig = *state;
    struct error error;
    frame_queue_cancel(rig->queue);
    frame_queue_finish(rig->queue, &error);
    frame_queue_destroy(rig->queue);
    engine_stop(rig->engine);
    return 0;
}

/* A frame is as bright as its number, so a field's SAD shows which two were really compared. */
static int put(struct rig *rig, int number, bool may_drop) {
    uint8_t pixels[SIDE * SIDE];
    memset(pixels, number, sizeof pixels);
    struct error error;
    return frame_queue_put(
        rig->queue, &(struct luma){.plane = {pixels, SIDE, SIDE, SIDE}},
        &(struct frame_stamp){.number = (uint64_t)number, .clock = number, .stale_at = rig->stale_at},
        may_drop ? 0 : INFINITY, &error);
}

static struct field take(struct rig *rig) {
    struct field field;
    while (!frame_queue_peek(rig->queue, &field))
        sem_wait(&rig->news);
    assert_int_equal(field.planes.sad[0], (field.frame - field.ref) * SIDE * SIDE);
    struct analysis_settings *settings = NULL;
    frame_queue_pop(rig->queue, &(struct scene_facts){0}, &settings);
    analysis_settings_assign(&settings, NULL);
    return field;
}

static void *put_all(void *rig) {
    for (int i = 0; i < FRAMES && put(rig, i, false) == 0; i++)
        continue;
    return NULL;
}

static void a_change_of_distance_loses_no_field_and_no_reference(void **state) {
    struct rig *rig = *state;
    struct error error;
    assert_int_equal(put(rig, 0, false), 0);
    for (int i = 1; i < FRAMES; i += 2) {
        for (int ahead = 0; ahead < 2; ahead++) {
            rig->options.distance = i < 3 ? 1 : 1 + (i + ahead) * 7 % 11 % 5;
            assert_int_equal(frame_queue_configure(rig->queue, &rig->options, &error), 0);
            assert_int_equal(put(rig, i + ahead, false), 0);
        }
        assert_int_equal(take(rig).frame, i);
        assert_int_equal(take(rig).frame, i + 1);
    }
}

static void a_file_loses_nothing_and_keeps_its_order(void **state) {
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, put_all, *state), 0);
    for (int i = 1; i < FRAMES; i++) {
        struct field field = take(*state);
        assert_int_equal(field.frame, i);
        assert_int_equal(field.ref, i - 1);
    }
    pthread_join(reader, NULL);
}

static void a_live_stream_drops_counts_and_names_the_real_reference(void **state) {
    struct rig *rig = *state;
    for (int i = 0; i < FRAMES; i++)
        assert_int_equal(put(rig, i, true), 0);
    uint64_t dropped = frame_queue_dropped(rig->queue);
    assert_in_range(dropped, 1, FRAMES - 2);
    struct field last = take(rig);
    for (uint64_t kept = 2; kept < FRAMES - dropped; kept++) {
        struct field field = take(rig);
        assert_int_equal(field.ref, last.frame);
        last = field;
    }
    assert_int_equal(put(rig, FRAMES, true), 0);
    struct field after = take(rig);
    assert_int_equal(after.frame, FRAMES);
    assert_int_equal(after.ref, last.frame);
    assert_int_equal(after.dropped, dropped);
}

/* Keeps one of the engine's threads busy until it is released. */
struct blocker {
    struct engine_feed feed; /* first, so that it leads back here */
    struct frame *frame;
    bool taken;
    sem_t reached, released;
};

static struct search_job *take_once(struct engine_feed *feed) {
    struct blocker *blocker = (struct blocker *)feed;
    struct search_job *job = blocker->taken ? NULL : &blocker->frame->job;
    blocker->taken = true;
    return job;
}

static void block(struct engine_feed *feed, struct search_job *job, const struct error *failure) {
    (void)job;
    (void)failure;
    struct blocker *blocker = (struct blocker *)feed;
    sem_post(&blocker->reached);
    sem_wait(&blocker->released);
    sem_post(&blocker->reached);
}

static void start_blocking(struct blocker *blocker, struct engine *engine) {
    static const uint8_t pixel;
    struct error error;
    *blocker = (struct blocker){.feed = {.take = take_once, .finish = block}, .frame = frame_create()};
    blocker->frame->settings = analysis_settings_create(&STREAM_OPTIONS_DEFAULT);
    sem_init(&blocker->reached, 0, 0);
    sem_init(&blocker->released, 0, 0);
    assert_int_equal(frame_load(blocker->frame, engine_backend(engine),
                                &(struct luma){.plane = {&pixel, 1, 1, 1}}, &error),
                     0);
    assert_int_equal(picture_end_load(blocker->frame->picture, &error), 0);
    blocker->frame->job.reference = blocker->frame->picture;
    engine_attach(engine);
    engine_notify(engine, &blocker->feed);
    sem_wait(&blocker->reached);
}

static void stop_blocking(struct blocker *blocker, struct engine *engine) {
    sem_post(&blocker->released);
    sem_wait(&blocker->reached);
    engine_detach(engine, &blocker->feed);
    frame_destroy(blocker->frame);
}

static void a_search_that_comes_late_takes_the_newest_frame(void **state) {
    struct rig *rig = *state;
    put(rig, 0, false);
    put(rig, 1, false);
    take(rig);
    int threads = backend_info(engine_backend(rig->engine))->searchers;
    struct blocker *blockers = test_calloc((size_t)threads, sizeof *blockers);
    for (int i = 0; i < threads; i++)
        start_blocking(&blockers[i], rig->engine);
    rig->stale_at = 1;
    for (int number = 2; number <= 4; number++)
        put(rig, number, false);
    for (int i = 0; i < threads; i++)
        stop_blocking(&blockers[i], rig->engine);
    test_free(blockers);
    struct field field = take(rig);
    assert_int_equal(field.frame, 4);
    assert_int_equal(field.ref, 1);
    assert_int_equal(field.dropped, 2);
}

static void cancelling_frees_a_waiting_reader(void **state) {
    struct rig *rig = *state;
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, put_all, rig), 0);
    take(rig);
    frame_queue_cancel(rig->queue);
    pthread_join(reader, NULL);
    assert_int_equal(put(rig, 0, false), -ECANCELED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_file_loses_nothing_and_keeps_its_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_change_of_distance_loses_no_field_and_no_reference, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_live_stream_drops_counts_and_names_the_real_reference, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_search_that_comes_late_takes_the_newest_frame, set_up, tear_down),
        cmocka_unit_test_setup_teardown(cancelling_frees_a_waiting_reader, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
