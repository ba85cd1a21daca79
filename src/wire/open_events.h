/* The motion_start events that have had no motion_end yet. Whatever passes events on keeps one of these, so
 * that every start gets its end even if the events' source goes away. Events are the JSON objects of
 * docs/events.md. It needs only jansson, as libmvec uses it. One thread at a time. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* It starts zeroed. */
struct open_events {
    /* Copies of the starts, oldest first, in an object with keys of STREAM/ZONE; or NULL. Only read it. */
    json_t *starts;
    /* Set this where a zone can have several open starts, as when two daemons overlap in running a camera.
     * Keys then include the epoch and the frame, so only the start itself finds or removes its entry. */
    bool allows_overlap;
};

bool event_is_start(const json_t *event);
bool event_is_end(const json_t *event);

/* Remembers a start, forgets the start that an end belongs to, and ignores any other event. Returns 0 or
 * -ENOMEM. */
int open_events_update(struct open_events *events, const json_t *event);

/* The open start of that event's stream and zone, or NULL. It lasts until it is removed or replaced. */
json_t *open_events_find(const struct open_events *events, const json_t *event);

/* Forgets that same start, and returns whether there was one. */
bool open_events_remove(struct open_events *events, const json_t *event);

/* Removes the oldest start of `stream`, or of any stream if that is NULL, and returns an end for it with the
 * reason "interrupted". The caller owns the end. Returns NULL once there is none. `now` is in Unix seconds.
 */
json_t *open_events_interrupt(struct open_events *events, const char *stream, double now);

/* Does that for one start, which open_events_find() gave or which is a value of `starts`. */
json_t *open_events_interrupt_start(struct open_events *events, json_t *start, double now);

/* Forgets all starts and frees their memory. */
void open_events_clear(struct open_events *events);
