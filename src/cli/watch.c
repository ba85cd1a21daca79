#include "base/clock.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/target.h"
#include "config.h"
#include "wire/event_json.h"
#if HAVE_NATS
#include "fleet/client/subscriber.h"
#endif

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A signal may come just before the wait begins. */
enum { GLANCE_MS = 1000 };

struct watch {
    struct target target;
    const char *const *names; /* NULL for all */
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
        wire_event_interrupt(start, clock_unix());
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
        log_warning("%s: %llu fields were skipped, as they %s", mvec_message_stream(message),
                    (unsigned long long)mvec_message_lost(message),
                    self->target.is_fleet ? "did not come through NATS in time" : "were not read in time");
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

static int watch_daemon(struct watch *self) {
    mvec_client *client = NULL;
    int status = mvec_connect(self->target.socket, &client);
    if (status == 0)
        status = self->output.events ? mvec_subscribe_events(client, self->names, MVEC_AUTO, false)
                                     : mvec_subscribe(client, self->names, MVEC_AUTO);
    for (bool first = true; status >= 0 && !self->done && !interrupt_has_come(); first = false) {
        mvec_message *message = NULL;
        status = mvec_next(client, first ? 0 : GLANCE_MS, &message);
        status = status == -EINTR ? 0 : status;
        if (status > 0)
            handle(self, message);
        else if (status == 0 && first)
            log_info("the daemon has no streams; waiting for one");
        mvec_message_free(message);
    }
    if (status < 0 || interrupt_has_come())
        end_ongoing(self);
    return command_finish(client, status);
}

#if HAVE_NATS
static void on_fleet_message(void *watch, const uint8_t *bytes, size_t size) {
    struct watch *self = watch;
    mvec_message *message = NULL;
    if (mvec_message_decode(bytes, size, &message) < 0)
        log_warning("passing over a message: %s", mvec_error());
    else if (!self->done)
        handle(self, message);
    mvec_message_free(message);
}

static int watch_fleet(struct watch *self) {
    const struct fleet_subscriber_config config = {&self->target.fleet, self->names, self->output.events,
                                                   on_fleet_message, self};
    struct fleet_subscriber subscriber;
    struct error error;
    int status = fleet_subscriber_open(&subscriber, &config, &error);
    if (status == 0 && !self->open_streams)
        log_info("the fleet has no streams; waiting for one");
    while (status == 0 && !self->done && !interrupt_has_come())
        status = fleet_subscriber_poll(&subscriber, &error);
    if (!output_is_complete(&self->output)) /* a removal can overtake the last ends */
        end_ongoing(self);
    if (status < 0)
        log_error("%s", error.text);
    fleet_subscriber_close(&subscriber);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
#endif

int command_watch(int argc, char **argv) {
    struct watch watch = {0};
    struct command_line line = {
        .command = "mvec watch",
        .operands = "[NAME ...]",
        .about = "Prints the motion in the named streams, or in all, until they end. A file loses no field;\n"
                 "a live stream skips ahead if the output is not read in time, and so does any through NATS.",
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){OUTPUT_FLAGS(&watch.output), {0}},
    };
    if (!target_parse(&watch.target, &line, argc, argv))
        return line.exit_status;
    struct error error;
    if (output_prepare(&watch.output, &error) < 0)
        return flags_refuse(line.command, error.text);
    watch.names = line.word_count ? (const char *const *)line.words : NULL;
    watch.ongoing = json_object();
    if (watch.output.events)
        interrupt_heed(NULL);
#if HAVE_NATS
    const int exit_status = watch.target.is_fleet ? watch_fleet(&watch) : watch_daemon(&watch);
#else
    const int exit_status = watch_daemon(&watch);
#endif
    json_decref(watch.ongoing);
    return watch.failed ? EXIT_FAILURE : exit_status;
}
