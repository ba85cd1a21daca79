#include "cli/output/output.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/output/print.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int output_prepare(struct output *output, struct error *error) {
    if (!!output->json + !!output->arrows + !!output->csv > 1)
        return FAIL(error, EINVAL, "choose one of %s",
                    output->csv ? "--json, --arrows and --csv" : "--json and --arrows");
    if (output->events && (output->arrows || output->csv))
        return FAIL(error, EINVAL, "--%s is for fields, and not for --events",
                    output->csv ? "csv" : "arrows");
    struct sigaction action;
    output->ends_with_reader = sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
    char *end = "";
    output->limit = output->count ? strtoll(output->count, &end, 10) : LLONG_MAX;
    if (*end || output->limit < 1)
        return FAIL(error, EINVAL, "count must be a whole number from 1, not '%.*s'",
                    text_quotable(output->count), output->count);
    return 0;
}

static int finish_record(struct output *self, int status) {
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = -errno;
    /* libnats ignores the signal for the whole program. */
    if (status == -EPIPE && self->ends_with_reader && signal(SIGPIPE, SIG_DFL) != SIG_ERR)
        raise(SIGPIPE);
    if (status < 0)
        log_error("cannot write the output: %s", strerror(-status));
    self->printed++;
    return status;
}

static int output_field(struct output *self, const mvec_field *field) {
    int status = 0;
    if (self->json)
        status = print_json(stdout, field);
    else if (self->csv)
        print_csv(stdout, field, !self->printed, self->has_many_inputs);
    else
        print_summary(stdout, field);
    if (self->arrows && mvec_field_vectors(field))
        print_arrows(stdout, field);
    return finish_record(self, status);
}

json_t *output_parse_event(const mvec_message *message) {
    json_t *event = json_loads(mvec_message_json(message), 0, NULL);
    json_object_del(event, "notice");
    return event;
}

int output_event(struct output *output, const json_t *event) {
    if (event)
        (output->json ? print_event_json : print_event_summary)(stdout, event);
    return finish_record(output, event ? 0 : -ENOMEM);
}

int output_message(struct output *output, const mvec_message *message) {
    if (mvec_message_field(message))
        return output_field(output, mvec_message_field(message));
    json_t *event = output_parse_event(message);
    int status = output_event(output, event);
    json_decref(event);
    return status;
}

bool output_is_complete(const struct output *output) {
    return output->printed >= output->limit;
}
