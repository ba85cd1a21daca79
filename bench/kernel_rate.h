/* The rate of the full search's kernel with nothing around it: no download, and no waiting between launches.
 */
#pragma once

#include "base/error.h"
#include "options/options.h"

/* In frames a second, on the first GPU, over about `seconds`. */
int kernel_rate_measure(int width, int height, const struct search_options *options, double seconds,
                        double *rate, struct error *error);
