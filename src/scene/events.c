#include "scene/events.h"

#include "options/options.h"

static void add(struct events *self, struct event event) {
    if (self->count < (int)COUNT_OF(self->waiting))
        self->waiting[self->count++] = event;
}

static void start(struct events *self, int zone, const struct sighting *object, double clock) {
    struct episode *episode = &self->episodes[zone];
    *episode = (struct episode){
        .open = true,
        .start = self->latest,
        .started_at = clock,
        .quiet_seconds = (double)zones_get(self->options, zone).rules.quiet_time / DECIMAL_UNIT,
    };
    episode->start.kind = EVENT_MOTION_START;
    episode->start.zone = self->options->zone_count ? self->options->zones[zone].polygon.name : WHOLE_FRAME;
    episode->start.object = *object;
    add(self, episode->start);
}

static void end(struct events *self, struct episode *episode, bool interrupted) {
    struct event event = self->latest;
    event.kind = EVENT_MOTION_END;
    event.zone = episode->start.zone;
    event.object = episode->latest;
    event.duration = episode->seen_at - episode->started_at;
    event.interrupted = interrupted;
    episode->open = false;
    add(self, event);
}

void events_interrupt(struct events *events) {
    for (struct episode *episode = events->episodes; episode < events->episodes + MAX_ZONES; episode++)
        if (episode->open)
            end(events, episode, true);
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
        struct episode *episode = &events->episodes[zone];
        const struct sighting *sighting = &facts->sightings[zone];
        if (facts->between_pictures && episode->in_view)
            continue;
        if (sighting->seen && !episode->open)
            start(events, zone, sighting, field->clock);
        episode->in_view = sighting->seen;
        if (sighting->seen) {
            episode->latest = *sighting;
            episode->seen_at = field->clock;
        } else if (episode->open &&
                   field->clock - episode->seen_at + slack_seconds >= episode->quiet_seconds) {
            end(events, episode, false);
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

const struct episode *events_ongoing(const struct events *events, int zone) {
    return events->episodes[zone].open ? &events->episodes[zone] : NULL;
}
