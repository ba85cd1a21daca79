/* The bound on events that wait for NATS. */
#include "fleet/member/event_sender.h"
#include "support/unit.h"

#include <netinet/in.h>
#include <unistd.h>

enum { LIMIT = 50000 };

static void ignore_news(void *unused) {
    (void)unused;
}

/* Nothing can listen on the port while the returned socket is open. */
static int name_absent_server(struct fleet_settings *settings) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int holder = socket(AF_INET, SOCK_STREAM, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&address, size) ||
        getsockname(holder, (struct sockaddr *)&address, &size))
        abort();
    snprintf(settings->text[FLEET_SERVERS], PATH_MAX, "nats://127.0.0.1:%d", ntohs(address.sin_port));
    return holder;
}

static void send_event(struct event_sender *sender, const char *kind, const char *zone) {
    event_sender_send(sender, json_pack("{ss ss ss}", "event", kind, "stream", "yard", "zone", zone));
}

TEST(past_the_limit_a_start_is_lost_with_its_end_and_a_kept_start_keeps_its_end) {
    struct fleet_settings settings = FLEET_SETTINGS_DEFAULT;
    const int holder = name_absent_server(&settings);
    struct event_sender sender;
    struct error error;
    const struct fleet_thread_config config = {.settings = &settings, .notify = ignore_news};
    assert_int_equal(event_sender_start(&sender, &config, &error), 0);

    send_event(&sender, "motion_start", "early");
    for (int i = 1; i < LIMIT; i++)
        send_event(&sender, "cut", "");
    assert_int_equal(sender.count, LIMIT);
    assert_int_equal(sender.lost, 0);

    send_event(&sender, "cut", "");
    send_event(&sender, "motion_start", "late");
    send_event(&sender, "motion_end", "late");
    assert_int_equal(sender.count, LIMIT);
    assert_int_equal(sender.lost, 3);

    send_event(&sender, "motion_end", "early");
    assert_int_equal(sender.count, LIMIT + 1);
    assert_int_equal(sender.lost, 3);

    event_sender_close(&sender);
    fleet_connection_close_library();
    close(holder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(past_the_limit_a_start_is_lost_with_its_end_and_a_kept_start_keeps_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
