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
        cmocka_unit_test_setup_teardown(blocking_calls_receive_a_whole_stream, connect_client, close_client),
        cmocka_unit_test_setup_teardown(the_descriptor_is_readable_while_messages_wait, connect_client,
                                        close_client),
        cmocka_unit_test_setup_teardown(a_refusal_has_a_code_and_leaves_the_connection_usable, connect_client,
                                        close_client),
        cmocka_unit_test(a_missing_daemon_is_named),
        cmocka_unit_test(json_with_a_nul_in_it_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
