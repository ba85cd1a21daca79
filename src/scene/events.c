#include "scene/events.h"

#include "options/options.h"

#include <string.h>

static void add(struct events *self, struct event event) {
    if (self->count < (int)COUNT_OF(self->waiting))
        self->waiting[self->count++] = event;
}

/* Takes what an event needs from the options in force. */
static void refer_to_zone(const struct events *self, struct active_event *active_event, int zone) {
    active_event->quiet_seconds = (double)zones_get(self->options, zone).rules.quiet_time / DECIMAL_UNIT;
    active_event->start.zone =
        self->options->zone_count ? self->options->zones[zone].polygon.name : WHOLE_FRAME;
}

static void start(struct events *self, int zone, const struct detection *object, double clock) {
    struct active_event *active_event = &self->active_events[zone];
    *active_event = (struct active_event){
        .open = true,
        .start = self->latest,
        .started_at = clock,
    };
    active_event->start.kind = EVENT_MOTION_START;
    refer_to_zone(self, active_event, zone);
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

/* The zone of that name and shape, or -1. */
static int find_zone(const struct scene_options *options, struct polygon polygon) {
    int zone = zones_in_force(options) - 1;
    for (; zone >= 0; zone--) {
        const struct polygon other = zones_get(options, zone).polygon;
        if (!memcmp(&other, &polygon, sizeof polygon))
            break;
    }
    return zone;
}

static void keep_totals(struct line_totals *totals, const struct scene_options *options) {
    const struct line_totals before = *totals;
    *totals = (struct line_totals){.count = options->line_count};
    for (int i = 0; i < totals->count; i++) {
        memcpy(totals->lines[i].name, options->lines[i].name, sizeof totals->lines[i].name);
        for (int j = 0; j < before.count; j++)
            if (!strcmp(before.lines[j].name, totals->lines[i].name))
                totals->lines[i] = before.lines[j];
    }
}

static void cross(struct events *self, const struct crossing *crossing) {
    struct event event = self->latest;
    event.kind = EVENT_LINE_CROSS;
    event.line = self->options->lines[crossing->line].name;
    event.side = crossing->side;
    event.object = crossing->object;
    self->totals.lines[crossing->line].crossings[crossing->side]++;
    add(self, event);
}

void events_configure(struct events *events, const struct scene_options *options) {
    const struct scene_options *before = events->options;
    struct active_event kept[MAX_ZONES] = {0};
    events->options = options;
    keep_totals(&events->totals, options);
    for (int zone = 0; zone < MAX_ZONES; zone++) {
        struct active_event *active_event = &events->active_events[zone];
        const int place = active_event->open ? find_zone(options, zones_get(before, zone).polygon) : -1;
        if (place >= 0) {
            kept[place] = *active_event;
            refer_to_zone(events, &kept[place], place);
        } else if (active_event->open) {
            end(events, active_event, true);
        }
    }
    memcpy(events->active_events, kept, sizeof kept);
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
        if (detection->only_stirs && !active_event->open)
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
    for (int i = 0; i < facts->crossing_count; i++)
        cross(events, &facts->crossings[i]);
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
