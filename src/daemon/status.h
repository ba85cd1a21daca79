/* The daemon's state, as `status`, systemd and the metrics show it. The loop's thread. */
#pragma once

#include "daemon/metrics/snapshot.h"
#include "daemon/streams/reconcile.h"

/* All of it is only read. */
struct status_sources {
    const struct engine_set *engines;
    const struct reconciler *reconciler; /* and through it the streams and the fleet */
    const struct context_usage *context_usage;
    const int *client_count;
};

json_t *status_to_json(const struct status_sources *sources, bool with_options);

/* One line for a person. */
void status_summarize(const struct status_sources *sources, char *out, size_t size);

/* Returns NULL if memory is short. Release it with free(). */
struct snapshot *status_snapshot(const struct status_sources *sources);
