#include "cli/output/print.h"
#include "wire/number_json.h"

#include <string.h>

static const char *text_of(const json_t *event, const char *key) {
    const char *text = json_string_value(json_object_get(event, key));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

void print_event_json(FILE *out, const json_t *event) {
    json_dumpf(event, out, WIRE_PRECISION);
    fputc('\n', out);
}

void print_event_summary(FILE *out, const json_t *event) {
    static const char *const ways[] = {"right", "down and right", "down", "down and left",
                                       "left",  "up and left",    "up",   "up and right"};
    fprintf(out, "%s  frame %.0f", text_of(event, "stream"), number_of(event, "frame"));
    if (json_is_number(json_object_get(event, "pts")))
        fprintf(out, "  %.2f s", number_of(event, "pts"));
    fprintf(out, "  %s", text_of(event, "event"));
    const json_t *box = json_object_get(event, "box");
    if (*text_of(event, "line"))
        fprintf(out, " of %s to its %s", text_of(event, "line"), text_of(event, "side"));
    else if (box)
        fprintf(out, " in %s", text_of(event, "zone"));
    if (box)
        fprintf(out, "  %.0fx%.0f at (%.0f, %.0f)  going %s at %.0f px/s", number_of(box, "width"),
                number_of(box, "height"), number_of(box, "x"), number_of(box, "y"),
                ways[(unsigned long)lround(number_of(event, "direction") / 45) % 8],
                number_of(event, "speed"));
    if (json_is_number(json_object_get(event, "object")))
        fprintf(out, "  object %.0f", number_of(event, "object"));
    if (json_object_get(event, "duration"))
        fprintf(out, "  for %.1f s", number_of(event, "duration"));
    if (json_is_true(json_object_get(event, "replayed")))
        fputs("  (replayed)", out);
    fputs(strcmp(text_of(event, "reason"), "interrupted") ? "\n" : "  (interrupted)\n", out);
}
