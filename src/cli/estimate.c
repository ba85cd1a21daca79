#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output/flo.h"
#include "cli/output/output.h"
#include "options/masking.h"
#include "wire/event_json.h"
#include "wire/field_codec.h"
#include "wire/message.h"

struct estimate {
    struct local_run run; /* first, so that it leads back here */
    struct output output;
    const char *flo_directory;
};

/* Fields and events take the way that they would to `watch`, so the two cannot differ. `bytes` is consumed.
 */
static int print_message(struct estimate *self, uint8_t *bytes, size_t size) {
    mvec_message *message = NULL;
    if (bytes)
        mvec_message_decode(bytes, size, &message);
    free(bytes);
    if (!message) {
        log_error("out of memory");
        return -ENOMEM;
    }
    int status = output_message(&self->output, message);
    mvec_message_free(message);
    self->run.complete = output_is_complete(&self->output);
    return status;
}

static int on_field(struct local_run *run, const struct field *field) {
    struct estimate *self = (struct estimate *)run;
    struct error error;
    if (self->flo_directory && flo_write(self->flo_directory, field, &error) < 0) {
        log_error("%s", error.text);
        return -EIO;
    }
    if (self->output.events)
        return 0;
    const size_t size = wire_field_size(field);
    uint8_t *bytes = malloc(WIRE_PREFIX_BYTES + size);
    if (bytes) {
        wire_prefix_put(bytes, size, WIRE_FIELD);
        wire_field_encode(field, bytes + WIRE_PREFIX_BYTES);
    }
    return print_message(self, bytes, WIRE_PREFIX_BYTES + size);
}

static int on_event(struct local_run *run, const struct event *event) {
    json_t *notice = wire_event_to_json(event);
    const size_t size = json_dumpb(notice, NULL, 0, 0);
    uint8_t *bytes = size ? malloc(WIRE_PREFIX_BYTES + size) : NULL;
    if (bytes) {
        wire_prefix_put(bytes, size, WIRE_JSON);
        json_dumpb(notice, (char *)bytes + WIRE_PREFIX_BYTES, size, 0);
    }
    json_decref(notice);
    return print_message((struct estimate *)run, bytes, WIRE_PREFIX_BYTES + size);
}

int command_estimate(int argc, char **argv) {
    const char *backend = "auto";
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.reconnect = false;
    struct estimate self = {.run = {.on_field = on_field, .prints = true}};
    struct command_line line = {
        .command = "mvec estimate",
        .operands = "INPUT",
        .about =
            "Prints the motion in a file or a URL, or in standard input if INPUT is '-'. Needs no daemon.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const struct flag[]){BACKEND_FLAG(&backend),
                                       OUTPUT_FLAGS(&self.output),
                                       {"csv", NULL, "print a row of CSV for each block", &self.output.csv},
                                       {"flo", "PATH",
                                        "also write each field to that directory, as Middlebury's FRAME.flo",
                                        &self.flo_directory},
                                       {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (output_prepare(&self.output, &error) < 0 ||
        local_run_prepare(&self.run, &line, backend, &error) < 0 || masking_check(&options.scene, &error) < 0)
        return flags_refuse(line.command, error.text);
    self.run.on_event = self.output.events ? on_event : NULL;
    self.run.interruptible = self.output.events;
    return local_run(&self.run);
}
