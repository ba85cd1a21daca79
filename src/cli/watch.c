#include "cli/commands.h"
#include "cli/output.h"

#include <limits.h>

struct watch {
    struct output output;
    int open_streams;
    bool done, failed;
};

static void handle(struct watch *self, const mvec_message *message) {
    switch (mvec_message_type(message)) {
    case MVEC_FIELD:
        if (output_field(&self->output, mvec_message_field(message)) < 0)
            self->done = self->failed = true;
        else if (output_is_complete(&self->output))
            *self =
                (struct watch){.done = true}; /* all that was asked for, whatever became of other streams */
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
    if (status == 0)
        status = mvec_subscribe(client, line.word_count ? (const char *const *)line.words : NULL, MVEC_AUTO);
    for (bool first = true; status >= 0 && !watch.done; first = false) {
        mvec_message *message = NULL;
        status = mvec_next(client, first ? 0 : -1, &message);
        if (status > 0)
            handle(&watch, message);
        else if (status == 0)
            log_info("the daemon has no streams; waiting for one");
        mvec_message_free(message);
    }
    int exit_status = command_finish(client, status);
    return watch.failed ? EXIT_FAILURE : exit_status;
}
