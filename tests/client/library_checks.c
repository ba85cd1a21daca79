/* libmvec, through its public header and shared library alone. test_library.py starts the daemon, with no
 * streams, and passes a video of FRAMES frames of 96x64 in which the true vector is (3, -2). */
#include "client/mvec.h"
#include "support/unit.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

enum { FRAMES = 12, PATIENCE_MS = 30000 };

static const char *video;

static int connect_client(void **state) {
    return mvec_connect(NULL, (mvec_client **)state);
}

static int close_client(void **state) {
    mvec_remove(*state, "a");
    mvec_close(*state);
    return 0;
}

static void add_and_subscribe(mvec_client *client) {
    assert_int_equal(mvec_add(client, "a", video, (const char *[]){"method=full", "block=8", NULL}), 0);
    assert_int_equal(mvec_subscribe(client, (const char *[]){"a", NULL}, MVEC_LOSSLESS), 0);
}

/* The messages are a start, the fields, and an end. Frees the message. */
static void expect_message(mvec_message *message, int place) {
    assert_string_equal(mvec_message_stream(message), "a");
    const mvec_field *field = mvec_message_field(message);
    if (place == 0 || place == FRAMES) {
        assert_int_equal(mvec_message_type(message), place ? MVEC_END : MVEC_START);
        assert_null(field);
        assert_null(mvec_message_error(message));
    } else {
        assert_int_equal(field->frame, place);
        assert_int_equal(field->cols, 12);
        assert_int_equal(mvec_field_vectors(field)[3 * 12 + 5].dx, 12);
        assert_int_equal(mvec_field_vectors(field)[3 * 12 + 5].dy, -8);
        assert_int_equal(mvec_field_sad(field)[3 * 12 + 5], 0);
    }
    mvec_message_free(message);
}

static int is_readable(const mvec_client *client, int timeout_ms) {
    return poll(&(struct pollfd){.fd = mvec_fd(client), .events = POLLIN}, 1, timeout_ms);
}

static void blocking_calls_receive_a_whole_stream(void **state) {
    add_and_subscribe(*state);
    mvec_message *message = NULL;
    for (int place = 0; place <= FRAMES; place++) {
        assert_int_equal(mvec_next(*state, -1, &message), 1);
        expect_message(message, place);
    }
    assert_int_equal(mvec_next(*state, 10, &message), 0);
    assert_null(message);
}

/* Requests made in between take messages off the socket, and the descriptor must still show those. */
static void the_descriptor_is_readable_while_messages_wait(void **state) {
    assert_int_equal(is_readable(*state, 0), 0);
    add_and_subscribe(*state);
    for (int place = 0; place <= FRAMES;) {
        assert_int_equal(mvec_request(*state, "{\"request\": \"status\"}", NULL), 0);
        assert_int_equal(is_readable(*state, PATIENCE_MS), 1);
        mvec_message *message = NULL;
        if (mvec_next(*state, 0, &message) == 1)
            expect_message(message, place++);
    }
    assert_int_equal(is_readable(*state, 0), 0);
}

static void a_refusal_has_a_code_and_leaves_the_connection_usable(void **state) {
    assert_int_equal(mvec_remove(*state, "ghost"), -EREMOTEIO);
    assert_string_equal(mvec_error_code(), "unknown_stream");
    assert_non_null(strstr(mvec_error(), "ghost"));
    assert_int_equal(mvec_add(*state, "\xff", video, NULL), -EINVAL);
    assert_int_equal(mvec_add(*state, "a", video, (const char *[]){"block", NULL}), -EINVAL);
    assert_int_equal(mvec_request(*state, "[", NULL), -EINVAL);
    assert_string_equal(mvec_error_code(), "");
    char *status = NULL;
    assert_int_equal(mvec_status(*state, &status), 0);
    assert_non_null(strstr(status, "\"streams\": []"));
    free(status);
}

enum { WIDTH = 96, HEIGHT = 64, STRIDE = 100, FRAME_BYTES = STRIDE * HEIGHT };

/* Noise, seen from (x, y). */
static void paint(uint8_t *luma, ptrdiff_t stride, int x, int y) {
    for (int row = 0; row < HEIGHT; row++) {
        for (int col = 0; col < WIDTH; col++) {
            uint32_t mixed = (uint32_t)((row + y) * 1000 + col + x) * 2654435761U;
            luma[row * stride + col] = (uint8_t)((mixed ^ mixed >> 15) * 2246822519U >> 24);
        }
    }
}

static mvec_context *open_context(mvec_client *client, size_t memory_size) {
    mvec_context *context = NULL;
    const char *options[] = {"method=full", "range=4", NULL};
    assert_int_equal(mvec_context_open(client, WIDTH, HEIGHT, 4, memory_size, options, &context), 0);
    assert_true(!mvec_context_memory(context) == !memory_size);
    return context;
}

static mvec_message *next_reply(mvec_client *client, uint64_t tag) {
    mvec_message *reply = NULL;
    assert_int_equal(mvec_next(client, PATIENCE_MS, &reply), 1);
    assert_int_equal(mvec_message_type(reply), MVEC_REPLY);
    assert_int_equal(mvec_message_tag(reply), tag);
    return reply;
}

static void frames_of_any_stride_travel_either_way(void **state) {
    mvec_context *context = open_context(*state, 2 * (size_t)FRAME_BYTES);
    uint8_t *shared = mvec_context_memory(context);
    uint8_t own[FRAME_BYTES];
    uint8_t *const tops[] = {shared, shared + FRAME_BYTES + FRAME_BYTES - STRIDE, own,
                             own + FRAME_BYTES - STRIDE};
    const ptrdiff_t strides[] = {STRIDE, -STRIDE, WIDTH, -STRIDE};
    for (int slot = 0; slot < 4; slot++) {
        paint(tops[slot], strides[slot], slot, 3 - slot);
        assert_int_equal(mvec_put(context, slot, tops[slot], strides[slot], (uint64_t)slot), 0);
    }
    const int references[] = {0, 2, 3};
    assert_int_equal(
        mvec_search(context, 1, references, 3, 8 | 32, (const char *[]){"activity=yes", NULL}, UINT64_MAX),
        0);
    mvec_context_close(context);
    for (uint64_t tag = 0; tag < 4; tag++)
        mvec_message_free(next_reply(*state, tag));
    mvec_message *reply = next_reply(*state, UINT64_MAX);
    assert_null(mvec_message_error(reply));
    assert_int_equal(mvec_message_field_count(reply), 6);
    assert_null(mvec_message_field_at(reply, 6));
    for (int i = 0; i < 6; i++) {
        const mvec_field *field = mvec_message_field_at(reply, i);
        const int apart = 1 - references[i / 2];
        assert_int_equal(field->ref, references[i / 2]);
        assert_int_equal(field->block, i % 2 ? 32 : 8);
        assert_int_equal(mvec_field_vectors(field)[field->cols + 1].dx, 4 * apart);
        assert_int_equal(mvec_field_vectors(field)[field->cols + 1].dy, -4 * apart);
        assert_true(mvec_field_activity(field)[0] > 0);
    }
    mvec_message_free(reply);
}

static void expect_refusal(mvec_client *client, uint64_t tag, const char *code, const char *word) {
    mvec_message *reply = next_reply(client, tag);
    assert_string_equal(mvec_message_error_code(reply), code);
    assert_non_null(strstr(mvec_message_error(reply), word));
    assert_int_equal(mvec_message_field_count(reply), 0);
    mvec_message_free(reply);
}

static void an_encoder_is_refused_in_its_replies(void **state) {
    mvec_context *context = NULL;
    assert_int_equal(mvec_context_open(*state, 0, HEIGHT, 1, 0, NULL, &context), -EREMOTEIO);
    assert_non_null(strstr(mvec_error(), "width"));
    assert_null(context);
    context = open_context(*state, 0);
    const uint8_t pixel = 0;
    assert_int_equal(mvec_put(context, 0, &pixel, 0, 1), 0);
    assert_int_equal(mvec_search(context, 0, (int[]){1}, 1, 0, NULL, 2), 0);
    assert_int_equal(mvec_search(context, 0, (int[]){1}, 1, 128, NULL, 3), 0);
    expect_refusal(*state, 1, "bad_value", "stride");
    expect_refusal(*state, 2, "empty_slot", "slot 0");
    expect_refusal(*state, 3, "bad_value", "block");
    mvec_context_close(context);
}

/* Far more than the daemon and the socket hold, in either direction. */
static void sending_before_reading_loses_nothing(void **state) {
    enum { REQUESTS = 4000 };
    mvec_context *context = open_context(*state, 0);
    const uint8_t flat[FRAME_BYTES] = {0};
    for (uint64_t tag = 0; tag < REQUESTS; tag += 2) {
        assert_int_equal(mvec_put(context, 0, flat, STRIDE, tag), 0);
        assert_int_equal(mvec_search(context, 0, (int[]){0}, 1, 8, NULL, tag + 1), 0);
    }
    for (uint64_t tag = 0; tag < REQUESTS; tag++) {
        mvec_message *reply = next_reply(*state, tag);
        assert_int_equal(mvec_message_field_count(reply), tag % 2);
        mvec_message_free(reply);
    }
    mvec_context_close(context);
}

static void a_context_closes_even_when_too_much_is_unread(void **state) {
    mvec_context *context = NULL;
    const char *options[] = {"method=full", "range=1", "block=4", "activity=yes", NULL};
    assert_int_equal(mvec_context_open(*state, 512, 512, 1, (size_t)512 * 512, options, &context), 0);
    int status = mvec_put(context, 0, mvec_context_memory(context), 512, 0);
    while (status == 0)
        status = mvec_search(context, 0, (int[]){0}, 1, 0, NULL, 1);
    assert_int_equal(status, -ENOBUFS);
    mvec_context_close(context);
    char *report = NULL;
    while ((status = mvec_status(*state, &report)) == -ENOBUFS) {
        mvec_message *reply = NULL;
        assert_int_equal(mvec_next(*state, 0, &reply), 1);
        mvec_message_free(reply);
    }
    assert_int_equal(status, 0);
    assert_non_null(strstr(report, "\"contexts\": 0"));
    free(report);
}

#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, connect_client, close_client)

TEST(a_missing_daemon_is_named) {
    mvec_client *client = NULL;
    assert_int_equal(mvec_connect("/nonexistent/mvecd.sock", &client), -ENOENT);
    assert_null(client);
    assert_non_null(strstr(mvec_error(), "/nonexistent/mvecd.sock"));
}

TEST(json_with_a_nul_in_it_is_refused) {
    char bytes[] = "\10\0\0\0\1\0\0\0{\"a\":2 }";
    mvec_message *message = NULL;
    assert_int_equal(mvec_message_decode(bytes, sizeof bytes - 1, &message), 0);
    assert_string_equal(mvec_message_json(message), bytes + 8);
    mvec_message_free(message);
    bytes[14] = '\0';
    assert_int_equal(mvec_message_decode(bytes, sizeof bytes - 1, &message), -EPROTO);
}

int main(int argc, char **argv) {
    video = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        CONNECTED(blocking_calls_receive_a_whole_stream),
        CONNECTED(the_descriptor_is_readable_while_messages_wait),
        CONNECTED(a_refusal_has_a_code_and_leaves_the_connection_usable),
        CONNECTED(frames_of_any_stride_travel_either_way),
        CONNECTED(an_encoder_is_refused_in_its_replies),
        CONNECTED(sending_before_reading_loses_nothing),
        CONNECTED(a_context_closes_even_when_too_much_is_unread),
        cmocka_unit_test(a_missing_daemon_is_named),
        cmocka_unit_test(json_with_a_nul_in_it_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
