#include "base/clock.h"
#include "cli/commands.h"
#include "cli/daemon_json.h"
#include "cli/event_command.h"
#include "cli/fleet_commands.h"
#include "cli/interrupt.h"
#include "cli/output/output.h"
#include "cli/target.h"
#include "wire/json_members.h"
#include "wire/open_events.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A signal may come just before the wait begins. */
enum { GLANCE_MS = 1000 };
/* After this, a daemon is asked whether it is still there. */
enum { QUIET_SECONDS = 5 };

struct watch {
    struct target target;
    const char *const *names; /* NULL for all */
    struct output output;
    const char *objects, *exec;
    struct event_command *command;  /* NULL without --exec */
    struct open_events open_events; /* of those that were printed */
    int open_streams;
    bool has_waited, done, failed;
};

static void track_event(struct watch *self, const mvec_message *message) {
    json_t *event = output_parse_event(message);
    open_events_update(&self->open_events, event);
    if (self->command && json_object_get(event, "picture_error"))
        log_warning("%s: a %s has no picture: %s", mvec_message_stream(message),
                    member_text_or_empty(event, "event"), member_text_or_empty(event, "picture_error"));
    if (self->command)
        event_command_add(self->command, event, mvec_message_picture(message));
    json_decref(event);
}

/* Otherwise whatever reads the output would take the motion to go on for ever. */
static void end_open_events(struct watch *self) {
    for (json_t *end = NULL; (end = open_events_interrupt(&self->open_events, NULL, clock_unix()));) {
        output_event(&self->output, end);
        if (self->command)
            event_command_add(self->command, end, NULL);
        json_decref(end);
    }
}

static void handle(struct watch *self, const mvec_message *message) {
    switch (mvec_message_type(message)) {
    case MVEC_EVENT:
        track_event(self, message);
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

/* The ends that libmvec makes when the daemon dies can complete --count before the failure is seen. */
static int check_for_death(mvec_client *client) {
    mvec_message *message = NULL;
    int status = 0;
    while ((status = mvec_next(client, 0, &message)) > 0)
        mvec_message_free(message);
    return status == -ECONNRESET && !*mvec_error_code() ? status : 0;
}

/* Any other failure shows at the next message, after the ends that it causes. */
static int check_alive(mvec_client *client, double *heard_at) {
    const int status = mvec_request(client, "{\"request\": \"hello\", \"version\": 1}", NULL);
    *heard_at = clock_monotonic();
    return status == -ETIMEDOUT ? status : 0;
}

static int subscribe(const struct watch *self, mvec_client *client) {
    if (self->command)
        return daemon_subscribe_with_pictures(client, self->names, MVEC_AUTO);
    if (self->output.events)
        return mvec_subscribe_events(client, self->names, MVEC_AUTO, false);
    return self->objects ? mvec_subscribe_objects(client, self->names, MVEC_AUTO, false)
                         : mvec_subscribe(client, self->names, MVEC_AUTO);
}

static int watch_daemon(struct watch *self) {
    mvec_client *client = NULL;
    int status = mvec_connect(self->target.socket, &client);
    if (status == 0)
        status = subscribe(self, client);
    double heard_at = clock_monotonic();
    for (bool first = true; status >= 0 && !self->done && !interrupt_has_come(); first = false) {
        mvec_message *message = NULL;
        status = mvec_next(client, first ? 0 : GLANCE_MS, &message);
        status = status == -EINTR ? 0 : status;
        if (status > 0)
            handle(self, message);
        else if (status == 0 && first)
            log_info("the daemon has no streams; waiting for one");
        else if (status == 0 && clock_monotonic() > heard_at + QUIET_SECONDS)
            status = check_alive(client, &heard_at);
        heard_at = message ? clock_monotonic() : heard_at;
        mvec_message_free(message);
    }
    if (status > 0 && self->output.events && output_is_complete(&self->output))
        status = check_for_death(client);
    if (interrupt_has_come() ||
        status == -ETIMEDOUT) /* after a lost connection, libmvec has given the ends */
        end_open_events(self);
    return command_finish(client, status);
}

static void on_fleet_message(void *watch, const uint8_t *bytes, size_t size) {
    struct watch *self = watch;
    mvec_message *message = NULL;
    if (mvec_message_decode(bytes, size, &message) < 0)
        log_warning("passing over a message: %s", mvec_error());
    else if (!self->done)
        handle(self, message);
    mvec_message_free(message);
}

static bool goes_on(void *watch) {
    struct watch *self = watch;
    if (!self->has_waited && !self->open_streams)
        log_info("the fleet has no streams; waiting for one");
    self->has_waited = true;
    return !self->done && !interrupt_has_come();
}

static int watch_fleet(struct watch *self) {
    const enum ask ask = self->output.events ? ASK_EVENTS : self->objects ? ASK_OBJECTS : ASK_FIELDS;
    const struct fleet_subscriber_config config = {&self->target.fleet, self->names, ask, on_fleet_message,
                                                   self};
    struct error error;
    const int status = fleet_watch(&config, goes_on, &error);
    if (!output_is_complete(&self->output)) /* a removal can overtake the last ends */
        end_open_events(self);
    if (status < 0)
        log_error("%s", error.text);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_watch(int argc, char **argv) {
    struct watch watch = {0};
    struct command_line line = {
        .command = "mvec watch",
        .operands = "[NAME ...]",
        .about = "Prints the motion in the named streams, or in all, until they end. A file loses no field;\n"
                 "a live stream skips ahead if the output is not read in time, and so does any through NATS.",
        .max_operands = INT_MAX,
        .flags =
            (const struct flag[]){
                OUTPUT_FLAGS(&watch.output),
                {"objects", NULL, "print each field's objects, and not its vectors", &watch.objects},
                {"exec", "COMMAND",
                 "with --events, run this in a shell for each, with $MVEC_PICTURE and more", &watch.exec},
                {0}},
    };
    if (!target_parse(&watch.target, &line, argc, argv))
        return line.exit_status;
    struct error error;
    if (output_prepare(&watch.output, &error) < 0)
        return flags_refuse(line.command, error.text);
    if (watch.objects && (watch.output.events || watch.output.arrows))
        return flags_refuse(line.command, "choose one of --objects, --events and --arrows");
    if (watch.exec && !watch.output.events)
        return flags_refuse(line.command, "--exec needs --events");
    if (watch.exec && event_command_start(watch.exec, &watch.command, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    watch.names = line.word_count ? (const char *const *)line.words : NULL;
    if (watch.output.events)
        interrupt_heed(NULL);
    const int exit_status = watch.target.is_fleet ? watch_fleet(&watch) : watch_daemon(&watch);
    open_events_clear(&watch.open_events);
    if (watch.command && !event_command_finish(watch.command))
        watch.failed = true;
    return watch.failed ? EXIT_FAILURE : exit_status;
}
