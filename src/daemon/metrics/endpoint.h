/* Serves /metrics over HTTP, on a thread of its own. All that the loop does for a scrape is to take a
 * snapshot. The loop's thread. */
#pragma once

#include "base/listen_address.h"
#include "daemon/status.h"

struct metrics_endpoint;

/* Logs where it listens. Needs HAVE_METRICS, as do the others. */
int metrics_endpoint_open(uv_loop_t *loop, const struct status_sources *sources,
                          const struct listen_address *address, struct metrics_endpoint **endpoint,
                          struct error *error);

/* Call it before the engines stop. The endpoint frees itself once its thread has returned, which keeps the
 * loop running until then. */
void metrics_endpoint_close(struct metrics_endpoint *endpoint);
