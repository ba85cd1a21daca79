/* Turns what is seen in each zone into starts and ends, and keeps them until they are taken. One thread. */
#pragma once

#include "scene/scene.h"

enum event_kind { EVENT_MOTION_START, EVENT_MOTION_END, EVENT_CUT, EVENT_LINE_CROSS };

struct event {
    enum event_kind kind;
    const char *stream, *zone; /* a cut and a crossing have no zone */
    uint64_t epoch, frame;
    double pts, time;
    int width, height;
    struct detection object; /* for an end, as it was last seen */
    /* Of an end. */
    double duration;  /* from the start until then */
    bool interrupted; /* the video stopped before the zone was quiet */
    bool replayed;    /* of a start: it is being sent to a subscriber that came later */
    /* Of a crossing. */
    const char *line;
    enum side side;
};

struct line_total {
    char name[ZONE_NAME_BYTES + 1];
    uint64_t crossings[SIDES]; /* to each side */
};

struct line_totals {
    int count;
    struct line_total lines[MAX_LINES];
};

struct active_event {
    bool open;
    bool in_view; /* the latest picture shows the object */
    struct event start;
    struct detection latest;
    double started_at, seen_at, quiet_seconds;
};

/* Starts zeroed. */
struct events {
    const struct scene_options *options;
    struct active_event active_events[MAX_ZONES];
    struct event latest; /* the latest field, as an event would name it */
    uint64_t segment;
    struct line_totals totals;
    struct event waiting[3 * MAX_ZONES + MAX_CROSSINGS + 1];
    int taken, count;
};

/* Call it before the first field. A line keeps its totals as long as it keeps its name. Later, it ends the
 * events of the zones that have been moved or removed. The options must last until the next call, and until
 * the events that it causes have been taken. */
void events_configure(struct events *events, const struct scene_options *options);

/* Take all events before the next field. */
void events_feed(struct events *events, const struct field *field, const struct scene_facts *facts);

/* Ends all that has started. */
void events_interrupt(struct events *events);

bool events_take(struct events *events, struct event *event);

/* The active event of a zone, counted from 0, if it has started and not ended; or NULL. */
const struct active_event *events_ongoing(const struct events *events, int zone);
