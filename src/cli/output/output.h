/* Prints fields or events on standard output, as `estimate` and `watch` do. */
#pragma once

#include "base/error.h"
#include "client/mvec.h"

#include <jansson.h>
#include <stdbool.h>

/* Starts zeroed, and is filled in by OUTPUT_FLAGS. */
struct output {
    const char *json, *arrows, *csv, *events, *count;
    long long limit, printed;
    bool ends_with_reader, has_many_inputs;
};

#define OUTPUT_FLAGS(output)                                                                                 \
    {"events", NULL, "print the starts and ends of motion, crossings and cuts, in place of fields",          \
     &(output)->events},                                                                                     \
        {"json", NULL, "print each field or event as a line of JSON", &(output)->json},                      \
        {"arrows", NULL, "draw each field with arrows, the way objects move", &(output)->arrows}, {          \
        "count", "N", "stop after N fields or events", &(output)->count                                      \
    }

/* Checks the flags. */
int output_prepare(struct output *output, struct error *error);

/* Both print and flush, so that a pipe sees each at once, and log a failure. The message is a field or an
 * event. */
int output_message(struct output *output, const mvec_message *message);
int output_event(struct output *output, const json_t *event);

/* An event's message as it is printed, or NULL if memory is short. */
json_t *output_parse_event(const mvec_message *message);

bool output_is_complete(const struct output *output);
