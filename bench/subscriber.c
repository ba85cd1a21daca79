/* Subscribes to all of a daemon's streams. Each line on standard input is answered with what has come since
 * the last: how many fields, and how long after their frames. */
#include "base/clock.h"
#include "base/integer.h"
#include "base/log.h"
#include "client/mvec.h"
#include "delays.h"
#include "options/flags.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    long fields, lost, suspect;
    struct delays from_decoder, from_arrival, from_camera;
} tally;

static const char *prefix = "";

static void report(void) {
    printf("{\"time\": %.6f, \"fields\": %ld, \"lost\": %ld, \"suspect\": %ld", clock_monotonic(),
           tally.fields, tally.lost, tally.suspect);
    delays_print("from_decoder", &tally.from_decoder);
    delays_print("from_arrival", &tally.from_arrival);
    delays_print("from_camera", &tally.from_camera);
    puts("}");
    fflush(stdout);
    memset(&tally, 0, sizeof tally);
}

static void count(const mvec_message *message) {
    const mvec_field *field = mvec_message_field(message);
    tally.lost += (long)mvec_message_lost(message);
    if (!field || strncmp(field->stream, prefix, strlen(prefix)) != 0)
        return;
    double now = clock_unix();
    tally.fields++;
    tally.suspect += field->suspect;
    delays_add(&tally.from_decoder, now - field->decoded_time);
    delays_add(&tally.from_arrival, now - field->time);
    delays_add(&tally.from_camera, now - field->capture_time);
}

static int receive(mvec_client *client) {
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {mvec_fd(client), POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) > 0) {
        char line = 0;
        if (sources[0].revents && read(STDIN_FILENO, &line, 1) != 1)
            break;
        if (line)
            report();
        mvec_message *message = NULL;
        int status = mvec_next(client, 0, &message);
        if (status < 0)
            return status;
        if (status > 0)
            count(message);
        mvec_message_free(message);
    }
    return 0;
}

int main(int argc, char **argv) {
    struct command_line line = {
        .command = "bench/subscriber",
        .operands = "SOCKET",
        .about = "Counts a daemon's fields, and measures their delays.",
        .min_operands = 1,
        .max_operands = 1,
        .flags =
            (const struct flag[]){
                {"prefix", "TEXT", "count only the fields of streams whose names begin so", &prefix}, {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    mvec_client *client = NULL;
    bool failed = mvec_connect(line.words[0], &client) < 0 || mvec_subscribe(client, NULL, MVEC_AUTO) < 0 ||
                  receive(client) < 0;
    if (failed)
        log_error("%s", mvec_error());
    mvec_close(client);
    return failed;
}
