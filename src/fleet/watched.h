/* Makes what a fleet publishes look like one daemon's subscription: a start, the fields or events of the
 * latest owner alone, a gap for what is lost, and one end. No I/O; one thread. */
#pragma once

#include "fleet/pieces.h"

struct watched {
    /* Gets each message as it would be on the daemon's socket, prefix included. */
    void (*deliver)(void *context, const uint8_t *bytes, size_t size);
    void *context;
    bool all;      /* streams that appear later too */
    void *by_name; /* a tree for tsearch(); NULL at first */
};

/* `epoch` is the latest that is known. */
void watched_start(struct watched *watched, const char *name, uint64_t epoch);

void watched_take_piece(struct watched *watched, const char *name, natsMsg *piece);
void watched_take_event(struct watched *watched, const char *name, json_t *event);

/* With `has_fields`, the last ones are missed if they have not come. */
void watched_take_end(struct watched *watched, const char *name, const json_t *notice, bool has_fields);

/* Whether that notice would end it. */
bool watched_would_end(const struct watched *watched, const char *name, const json_t *notice);

void watched_free(struct watched *watched);
