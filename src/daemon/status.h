/* The daemon's state, as `status`, systemd and the metrics show it. The loop's thread, except where it says
 * otherwise. */
#pragma once

#include "daemon/metrics/snapshot.h"
#include "daemon/streams/reconcile.h"

/* All of it is only read. */
struct status_sources {
    const struct engine_set *engines;
    const struct reconciler *reconciler; /* and through it the streams and the fleet */
    const struct context_usage *context_usage;
    const int *client_count;
    const struct budget *budget;
};

/* Makes the replies to `status` away from the loop. Set its sources, open its queue, and zero the rest. */
struct status_reporter {
    struct job_queue queue;
    const struct status_sources *sources;
    /* Of its jobs: the latest text without the options, and with them. */
    struct {
        char *text;
        double taken_at;
    } latest[2];
};

/* Both belong to the reporter's jobs, and return NULL if memory is short or the daemon is stopping. The text
 * is no older than `since`, on the monotonic clock, so that all who were waiting share one. It lasts until
 * the next call. */
json_t *status_to_json(struct status_reporter *reporter, bool with_options);
const char *status_to_text(struct status_reporter *reporter, bool with_options, double since);

/* After its queue has stopped. */
void status_reporter_free(struct status_reporter *reporter);

/* One line for a person. */
void status_summarize(const struct status_sources *sources, char *out, size_t size);

/* Returns NULL if memory is short. Release it with free(). */
struct snapshot *status_snapshot(const struct status_sources *sources);
