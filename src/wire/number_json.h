/* Numbers as records and notices show them. */
#pragma once

#include <jansson.h>
#include <math.h>

/* With this flag, what was rounded is printed as short as it is. */
#define WIRE_PRECISION JSON_REAL_PRECISION(15)

/* To the nearest 1 / `parts`, or null if it is not known. */
static inline json_t *wire_rounded(double value, double parts) {
    return isfinite(value) ? json_real(round(value * parts) / parts + 0.0) : json_null();
}
