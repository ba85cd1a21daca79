/* The forms in which a field is printed. */
#pragma once

#include "client/mvec.h"

#include <stdio.h>

/* The record of docs/usage.md, on one line. Fails only for want of memory. */
int print_json(FILE *out, const mvec_field *field);

/* One line for people. */
void print_summary(FILE *out, const mvec_field *field);

/* A picture that fits a terminal. */
void print_arrows(FILE *out, const mvec_field *field);
