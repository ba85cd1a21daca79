#pragma once

#include "base/error.h"

/* The byte differences a second that the GPU's SAD instruction reaches alone. */
int ceiling_measure(double *rate, struct error *error);
