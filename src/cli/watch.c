#include "base/clock.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A signal may come just before the wait begins. */
enum { GLANCE_MS = 1000 };

struct watch {
    struct output output;
    json_t *ongoing; /* the starts that have had no end, by stream and zone */
    int open_streams;
    bool done, failed;
};

static void note_event(struct watch *self, const mvec_message *message) {
    const mvec_event *event = mvec_message_event(message);
    char key[512];
    snprintf(key, sizeof key, "%s/%s", event->stream, event->zone ? event->zone : "");
    if (!strcmp(event->kind, "motion_start"))
        json_object_set_new(self->ongoing, key, output_parse_event(message));
    else if (!strcmp(event->kind, "motion_end"))
        json_object_del(self->ongoing, key);
}

/* Or whatever reads this would take the motion to go on for ever. */
static void end_ongoing(struct watch *self) {
    const char *key = NULL;
    json_t *start = NULL;
    json_object_foreach(self->ongoing, key, start) {
        const double now = clock_unix();
        const double duration = now - json_number_value(json_object_get(start, "time"));
        json_object_update_new(start, json_pack("{ss sf sf ss}", "event", "motion_end", "time", now,
                                                "duration", duration, "reason", "interrupted"));
        output_event(&self->output, start);
    }
}

static void handle(struct watch *self, const mvec_message *message) {
    switch (mvec_message_type(message)) {
    case MVEC_EVENT:
        note_event(self, message);
        /* fall through */
    case MVEC_FIELD:
        if (output_message(&self->output, message) < 0) {
            self->done = self->failed = true;
        } else if (output_is_complete(&self->output)) {
            self->done = true;
            self->failed = false; /* all that was asked for, whatever became of other streams */
        }
        break;
    case MVEC_START:
        self->open_streams++;
        break;
    case MVEC_GAP:
        log_warning("%s: %llu fields were skipped, as they were not read in time",
                    mvec_message_stream(message), (unsigned long long)mvec_message_lost(message));
        break;
    case MVEC_END:
        if (mvec_message_error(message)) {
            log_error("%s: %s", mvec_message_stream(message), mvec_message_error(message));
            self->failed = true;
        }
        self->done = --self->open_streams == 0;
        break;
    default:
        break;
    }
}

int command_watch(int argc, char **argv) {
    const char *socket = NULL;
    struct watch watch = {0};
    struct command_line line = {
        .command = "mvec watch",
        .operands = "[NAME ...]",
        .about = "Prints the motion in the named streams, or in all, until they end. A file loses no field;\n"
                 "a live stream skips ahead if the output is not read in time.",
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){SOCKET_FLAG(&socket), OUTPUT_FLAGS(&watch.output), {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (output_prepare(&watch.output, &error) < 0)
        return flags_refuse(line.command, error.text);

    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    const char *const *names = line.word_count ? (const char *const *)line.words : NULL;
    if (status == 0)
        status = watch.output.events ? mvec_subscribe_events(client, names, MVEC_AUTO, false)
                                     : mvec_subscribe(client, names, MVEC_AUTO);
    watch.ongoing = json_object();
    if (watch.output.events)
        interrupt_heed(NULL);
    for (bool first = true; status >= 0 && !watch.done && !interrupt_has_come(); first = false) {
        mvec_message *message = NULL;
        status = mvec_next(client, first ? 0 : GLANCE_MS, &message);
        status = status == -EINTR ? 0 : status;
        if (status > 0)
            handle(&watch, message);
        else if (status == 0 && first)
            log_info("the daemon has no streams; waiting for one");
        mvec_message_free(message);
    }
    if (status < 0 || interrupt_has_come())
        end_ongoing(&watch);
    json_decref(watch.ongoing);
    int exit_status = command_finish(client, status);
    return watch.failed ? EXIT_FAILURE : exit_status;
}
