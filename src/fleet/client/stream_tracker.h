/* Makes what a fleet publishes look like one daemon's subscription: a start, the fields or events of the
 * latest owner alone, a gap for what is lost, and one end. No I/O; one thread. */
#pragma once

#include "base/name_map.h"
#include "fleet/nats/chunks.h"
#include "wire/open_events.h"

struct stream_tracker {
    /* Gets each message as it would be on the daemon's socket, prefix included. */
    void (*deliver)(void *context, const uint8_t *bytes, size_t size);
    void *context;
    bool all; /* streams that appear later too */

    /* Zero at first. */
    struct name_map streams;
    struct open_events open_events;
};

/* `epoch` is the latest that is known. */
void stream_tracker_start(struct stream_tracker *tracker, const char *name, uint64_t epoch);

void stream_tracker_take_chunk(struct stream_tracker *tracker, const char *name, natsMsg *chunk);
void stream_tracker_take_event(struct stream_tracker *tracker, const char *name, json_t *event);

/* With `has_fields`, the last ones are missed if they have not come. */
void stream_tracker_take_end(struct stream_tracker *tracker, const char *name, const json_t *notice,
                             bool has_fields);

/* Whether that notice would end it. */
bool stream_tracker_would_end(const struct stream_tracker *tracker, const char *name, const json_t *notice);

void stream_tracker_free(struct stream_tracker *tracker);
