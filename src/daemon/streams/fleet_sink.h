/* Where every stream's results also go, in a fleet. It never holds up a subscriber. The loop's thread. */
#pragma once

#include "daemon/socket/packet.h"
#include "scene/events.h"
#include "wire/field_codec.h"

struct demand {
    bool asked, for_form[FIELD_FORMS];
    bool busy; /* a file that has no subscriber should wait */
};

struct fleet_sink {
    /* Only what came after `since`, by the monotonic clock, counts as `asked`. */
    struct demand (*demand)(struct fleet_sink *sink, const char *stream, double since);
    /* `sequence` counts the epoch's fields from 1. */
    void (*field)(struct fleet_sink *sink, const struct field *field, uint64_t sequence, enum field_form form,
                  const struct packet *packet, bool live);
    void (*event)(struct fleet_sink *sink, const struct event *event);
    void (*opening)(struct fleet_sink *sink, const char *stream, uint64_t epoch);
    void (*removal)(struct fleet_sink *sink, const char *stream, uint64_t epoch);
};
