/* Prints fields on standard output, as `estimate` and `watch` do. */
#pragma once

#include "base/error.h"
#include "client/mvec.h"

#include <stdbool.h>

/* Starts zeroed, and is filled in by OUTPUT_FLAGS. */
struct output {
    const char *json, *arrows, *count;
    long long limit, printed;
};

#define OUTPUT_FLAGS(output)                                                                                 \
    {"json", NULL, "print each field as a line of JSON", &(output)->json},                                   \
        {"arrows", NULL, "draw each field with arrows, the way things move", &(output)->arrows}, {           \
        "count", "N", "stop after N fields", &(output)->count                                                \
    }

/* Checks the flags. */
int output_prepare(struct output *output, struct error *error);

/* Prints and flushes, so that a pipe sees each field at once. Logs a failure. */
int output_field(struct output *output, const mvec_field *field);

bool output_is_complete(const struct output *output);
