#include "scene/events.h"

#include "options/options.h"

static void add(struct events *self, struct event event) {
    if (self->count < (int)COUNT_OF(self->waiting))
        self->waiting[self->count++] = event;
}

static void start(struct events *self, int zone, const struct detection *object, double clock) {
    struct active_event *active_event = &self->active_events[zone];
    *active_event = (struct active_event){
        .open = true,
        .start = self->latest,
        .started_at = clock,
        .quiet_seconds = (double)zones_get(self->options, zone).rules.quiet_time / DECIMAL_UNIT,
    };
    active_event->start.kind = EVENT_MOTION_START;
    active_event->start.zone =
        self->options->zone_count ? self->options->zones[zone].polygon.name : WHOLE_FRAME;
    active_event->start.object = *object;
    add(self, active_event->start);
}

static void end(struct events *self, struct active_event *active_event, bool interrupted) {
    struct event event = self->latest;
    event.kind = EVENT_MOTION_END;
    event.zone = active_event->start.zone;
    event.object = active_event->latest;
    event.duration = active_event->seen_at - active_event->started_at;
    event.interrupted = interrupted;
    active_event->open = false;
    add(self, event);
}

void events_interrupt(struct events *events) {
    for (struct active_event *active_event = events->active_events;
         active_event < events->active_events + MAX_ZONES; active_event++)
        if (active_event->open)
            end(events, active_event, true);
}

void events_feed(struct events *events, const struct field *field, const struct scene_facts *facts) {
    /* Clocks are sums of frames' durations, and fall a little short. */
    const double slack_seconds = 0.001;
    if (field->segment != events->segment)
        events_interrupt(events);
    events->segment = field->segment;
    events->latest = (struct event){EVENT_CUT,  field->stream, NULL,         field->epoch,  field->frame,
                                    field->pts, field->time,   field->width, field->height, .duration = 0};
    if (facts->cut)
        add(events, events->latest);
    for (int zone = 0; zone < zones_in_force(events->options); zone++) {
        struct active_event *active_event = &events->active_events[zone];
        const struct detection *detection = &facts->detections[zone];
        if (facts->between_pictures && active_event->in_view)
            continue;
        if (detection->seen && !active_event->open)
            start(events, zone, detection, field->clock);
        active_event->in_view = detection->seen;
        if (detection->seen) {
            active_event->latest = *detection;
            active_event->seen_at = field->clock;
        } else if (active_event->open &&
                   field->clock - active_event->seen_at + slack_seconds >= active_event->quiet_seconds) {
            end(events, active_event, false);
        }
    }
}

bool events_take(struct events *events, struct event *event) {
    if (!events->count)
        return false;
    *event = events->waiting[events->taken++];
    if (events->taken == events->count)
        events->taken = events->count = 0;
    return true;
}

const struct active_event *events_ongoing(const struct events *events, int zone) {
    return events->active_events[zone].open ? &events->active_events[zone] : NULL;
}
