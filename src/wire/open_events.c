#include "wire/open_events.h"

#include "wire/json_members.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct key {
    char text[512];
};

/* A stream's name has no '/', so two zones cannot share a key. */
static struct key key_of(const struct open_events *self, const json_t *event) {
    struct key key;
    if (self->allows_overlap)
        snprintf(key.text, sizeof key.text, "%s/%s/%" JSON_INTEGER_FORMAT "/%" JSON_INTEGER_FORMAT,
                 member_text_or_empty(event, "stream"), member_text_or_empty(event, "zone"),
                 json_integer_value(json_object_get(event, "epoch")),
                 json_integer_value(json_object_get(event, "frame")));
    else
        snprintf(key.text, sizeof key.text, "%s/%s", member_text_or_empty(event, "stream"),
                 member_text_or_empty(event, "zone"));
    return key;
}

bool event_is_start(const json_t *event) {
    return member_is(event, "event", "motion_start");
}

bool event_is_end(const json_t *event) {
    return member_is(event, "event", "motion_end");
}

int open_events_update(struct open_events *events, const json_t *event) {
    if (event_is_end(event))
        open_events_remove(events, event);
    if (!event_is_start(event))
        return 0;
    if (!events->starts)
        events->starts = json_object();
    const struct key key = key_of(events, event);
    return json_object_set_new(events->starts, key.text, json_deep_copy(event)) < 0 ? -ENOMEM : 0;
}

json_t *open_events_find(const struct open_events *events, const json_t *event) {
    return json_object_get(events->starts, key_of(events, event).text);
}

bool open_events_remove(struct open_events *events, const json_t *event) {
    return json_object_del(events->starts, key_of(events, event).text) == 0;
}

/* As wire_rounded() does for a value that is not negative, but without libm, which libmvec does not link. */
static json_t *rounded(double value, double parts) {
    const double halfway_up = value * parts + 0.5;
    return json_real((double)(json_int_t)halfway_up / parts);
}

json_t *open_events_interrupt_start(struct open_events *events, json_t *start, double now) {
    json_t *end = json_incref(start);
    open_events_remove(events, start);
    /* The clock may have been set back, or the start may be from another machine. */
    const double began = json_number_value(json_object_get(start, "time"));
    const double duration = began >= 0 && began < now ? now - began : 0;
    json_object_del(end, "replayed");
    json_object_del(end, "picture");
    json_object_del(end, "picture_error");
    json_object_update_new(end, json_pack("{ss so so ss}", "event", "motion_end", "time", rounded(now, 1e6),
                                          "duration", rounded(duration, 1e3), "reason", "interrupted"));
    return end;
}

json_t *open_events_interrupt(struct open_events *events, const char *stream, double now) {
    for (void *at = json_object_iter(events->starts); at; at = json_object_iter_next(events->starts, at)) {
        json_t *start = json_object_iter_value(at);
        if (!stream || member_is(start, "stream", stream))
            return open_events_interrupt_start(events, start, now);
    }
    return NULL;
}

void open_events_clear(struct open_events *events) {
    json_decref(events->starts);
    events->starts = NULL;
}
