/* The metrics of docs/metrics.md, in Prometheus's text format. Not the loop's thread: this asks the GPUs. */
#pragma once

#include "daemon/metrics/snapshot.h"

#include <stdio.h>

void metrics_page_write(FILE *out, const struct snapshot *snapshot, double start_time);
