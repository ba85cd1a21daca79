#include "wire/event_json.h"

#include "wire/number_json.h"

#include <math.h>

json_t *wire_event_to_json(const struct event *event) {
    static const char *const names[] = {[EVENT_MOTION_START] = "motion_start",
                                        [EVENT_MOTION_END] = "motion_end",
                                        [EVENT_CUT] = "cut",
                                        [EVENT_LINE_CROSS] = "line_cross"};
    json_t *notice =
        json_pack("{ss ss ss sI sI ss? so so si si}", "notice", "event", "event", names[event->kind],
                  "stream", event->stream, "epoch", (json_int_t)event->epoch, "frame",
                  (json_int_t)event->frame, "zone", event->zone, "pts", wire_rounded(event->pts, 1e6), "time",
                  wire_rounded(event->time, 1e6), "width", event->width, "height", event->height);
    const struct detection *object = &event->object;
    const double x = object->velocity.x;
    const double y = object->velocity.y;
    int status = 0;
    if (event->kind != EVENT_CUT)
        status |= json_object_update_new(
            notice, json_pack("{so? s{si si si si} so sI}", "object",
                              object->id ? json_integer((json_int_t)object->id) : NULL, "box", "x", object->x,
                              "y", object->y, "width", object->width, "height", object->height, "speed",
                              wire_rounded(hypot(x, y), 10), "direction",
                              (json_int_t)(lround(atan2(y, x) * 180 / M_PI) + 360) % 360));
    if (event->kind == EVENT_LINE_CROSS)
        status |= json_object_update_new(
            notice, json_pack("{ss ss}", "line", event->line, "side", side_name(event->side)));
    if (event->kind == EVENT_MOTION_START)
        status |= json_object_set_new(notice, "replayed", json_boolean(event->replayed));
    if (event->kind == EVENT_MOTION_END)
        status |= json_object_update_new(notice,
                                         json_pack("{so ss}", "duration", wire_rounded(event->duration, 1e3),
                                                   "reason", event->interrupted ? "interrupted" : "quiet"));
    if (status == 0)
        return notice;
    json_decref(notice);
    return NULL;
}
