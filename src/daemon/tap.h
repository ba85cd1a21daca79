/* Where every stream's results also go, in a fleet. It never holds up a subscriber. The loop's thread. */
#pragma once

#include "daemon/packet.h"
#include "scene/events.h"

struct demand {
    bool asked, for_fields;
    bool busy; /* a file that has no subscriber should wait */
};

struct tap {
    /* Only what came after `since`, by the monotonic clock, counts as `asked`. */
    struct demand (*demand)(struct tap *tap, const char *stream, double since);
    /* `sequence` counts the epoch's fields from 1. */
    void (*field)(struct tap *tap, const struct field *field, uint64_t sequence, const struct packet *packet,
                  bool live);
    void (*event)(struct tap *tap, const struct event *event);
    void (*opening)(struct tap *tap, const char *stream, uint64_t epoch);
    void (*removal)(struct tap *tap, const char *stream, uint64_t epoch);
};
