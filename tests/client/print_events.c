/* For test_open_events.py: prints each start and end that libmvec gives, and then why mvec_next() failed.
 * After each start it reads a line from standard input, and sends it as a request unless it is empty. */
#include <mvec.h>

#include <stdio.h>
#include <string.h>

static int send_request_from_input(mvec_client *client) {
    char line[256];
    return fgets(line, sizeof line, stdin) && *line != '\n' ? mvec_request(client, line, NULL) : 0;
}

int main(void) {
    mvec_client *client = NULL;
    mvec_message *message = NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = mvec_connect(NULL, &client);
    if (status == 0)
        status = mvec_subscribe_events(client, NULL, MVEC_AUTO, 0);
    while (status >= 0 && (status = mvec_next(client, -1, &message)) > 0) {
        const mvec_event *event = mvec_message_event(message);
        if (event && event->zone)
            printf("{\"interrupted\": %d, \"replayed\": %d, \"json\": %s}\n", event->interrupted,
                   event->replayed, mvec_message_json(message));
        if (event && !strcmp(event->kind, "motion_start") && send_request_from_input(client) < 0)
            puts("{\"request\": \"failed\"}");
        mvec_message_free(message);
    }
    printf("{\"status\": %d, \"code\": \"%s\"}\n", status, mvec_error_code());
    mvec_close(client);
    return 0;
}
