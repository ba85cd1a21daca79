#include "support/unit.h"
#include "video/input/packet_queue.h"

enum { GOP = 10 };

/* Frame `number` arrives at number / 10 s. */
static void push(struct packet_queue *packet_queue, int number, int size) {
    AVPacket *packet = av_packet_alloc();
    assert_int_equal(av_new_packet(packet, size), 0);
    packet->pts = number;
    packet->flags = number % GOP ? 0 : AV_PKT_FLAG_KEY;
    packet_queue_push(packet_queue, packet, &(struct packet_facts){.arrival = number / 10.0});
    av_packet_free(&packet);
}

/* A `number` of -1 expects nothing. */
static void expect(struct packet_queue *packet_queue, double now, int number, int skipped) {
    AVPacket *packet = av_packet_alloc();
    struct packet_facts facts = {0};
    assert_int_equal(packet_queue_pop(packet_queue, now, packet, &facts) ? packet->pts : -1, number);
    assert_int_equal(facts.skipped, skipped);
    av_packet_free(&packet);
}

static void no_keyframe_is_awaited_from_a_stream_that_has_shown_none(void **state) {
    (void)state;
    struct packet_queue packet_queue;
    packet_queue_init(&packet_queue, 1);
    push(&packet_queue, 1, 1);
    push(&packet_queue, 2, 1);
    expect(&packet_queue, 0.2, 1, 0);
    expect(&packet_queue, 9, -1, 0);
    push(&packet_queue, 3, 1);
    expect(&packet_queue, 0.3, 3, 1);
}

static void what_is_late_is_skipped_up_to_a_keyframe(void **state) {
    (void)state;
    struct packet_queue packet_queue;
    packet_queue_init(&packet_queue, 1.05);
    for (int number = 0; number <= 10; number++)
        push(&packet_queue, number, 1);
    expect(&packet_queue, 1, 0, 0);
    expect(&packet_queue, 1.2, 10, 9);
    push(&packet_queue, 11, 1);
    expect(&packet_queue, 9, -1, 0);
    for (int number = 12; number <= 20; number++)
        push(&packet_queue, number, 1);
    expect(&packet_queue, 2, 20, 9);
}

static void bytes_are_bounded_too(void **state) {
    (void)state;
    struct packet_queue packet_queue;
    packet_queue_init(&packet_queue, 60);
    const int size = PACKET_QUEUE_MAX_BYTES / 15;
    for (int number = 0; number < 20; number++) {
        push(&packet_queue, number, size);
        assert_true(packet_queue.bytes < PACKET_QUEUE_MAX_BYTES + (size_t)size);
    }
    expect(&packet_queue, 2, 10, 10);
    packet_queue_clear(&packet_queue);
    assert_int_equal(packet_queue.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_keyframe_is_awaited_from_a_stream_that_has_shown_none),
        cmocka_unit_test(what_is_late_is_skipped_up_to_a_keyframe),
        cmocka_unit_test(bytes_are_bounded_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
