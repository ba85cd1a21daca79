/* The forms in which fields and events are printed. */
#pragma once

#include "client/mvec.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* The record of docs/usage.md, on one line. Fails only for want of memory. */
int print_json(FILE *out, const mvec_field *field);

/* The record's list of objects, or NULL if the field has none, or memory is short. */
json_t *objects_to_json(const mvec_field *field);

/* For people: one line, and one more for each object. */
void print_summary(FILE *out, const mvec_field *field);

/* A picture that fits a terminal. */
void print_arrows(FILE *out, const mvec_field *field);

/* A row for each block. */
void print_csv(FILE *out, const mvec_field *field, bool with_heading, bool with_stream);

void print_event_json(FILE *out, const json_t *event);
void print_event_summary(FILE *out, const json_t *event);
