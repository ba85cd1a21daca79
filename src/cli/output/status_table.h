/* A daemon's or a fleet's status as a table for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

struct status_view {
    const json_t *earlier; /* with a status from `seconds` ago, rates are shown too; it may be JSON's null */
    double seconds;
    int most_lines; /* 0 for no limit; if streams must be left out, those in trouble come first */
};

void status_table_print(FILE *out, const json_t *status, const struct status_view *view);
