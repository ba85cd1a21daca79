#include "options/zones.h"

#include "base/integer.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RULES = sizeof(struct event_rules) / sizeof(int) };

static int name_polygon(struct polygon *polygon, const char *name, struct error *error) {
    char printable[ZONE_NAME_BYTES + 1];
    text_printable(printable, sizeof printable, name);
    if (!*name || strcmp(printable, name) != 0 || strpbrk(name, "./="))
        return FAIL(
            error, EINVAL,
            "the name of a zone, mask or line is 1 to %d bytes of UTF-8, with no '.', '/', '=' or control "
            "character",
            ZONE_NAME_BYTES);
    snprintf(polygon->name, sizeof polygon->name, "%s", name);
    return 0;
}

int zones_find(struct scene_options *options, const char *name, struct zone **zone, struct error *error) {
    for (*zone = options->zones; *zone < options->zones + options->zone_count; ++*zone)
        if (!strcmp((*zone)->polygon.name, name))
            return 0;
    if (options->zone_count == MAX_ZONES)
        return FAIL(error, EINVAL, "a stream can have at most %d zones", MAX_ZONES);
    int status = name_polygon(&(*zone)->polygon, name, error);
    if (status == 0)
        (*zone)->rules = (struct event_rules){RULE_UNSET, RULE_UNSET, RULE_UNSET, RULE_UNSET,
                                              RULE_UNSET, RULE_UNSET, RULE_UNSET};
    options->zone_count += status == 0;
    return status;
}

/* `*found` is the first of `*count` on entry. */
static int find_polygon(struct polygon **found, int *count, int most, const char *kinds, const char *name,
                        struct error *error) {
    for (const struct polygon *end = *found + *count; *found < end; ++*found)
        if (!strcmp((*found)->name, name))
            return 0;
    if (*count == most)
        return FAIL(error, EINVAL, "a stream can have at most %d %s", most, kinds);
    int status = name_polygon(*found, name, error);
    *count += status == 0;
    return status;
}

int zones_find_mask(struct scene_options *options, const char *name, struct polygon **mask,
                    struct error *error) {
    *mask = options->masks;
    return find_polygon(mask, &options->mask_count, MAX_MASKS, "masks", name, error);
}

int zones_find_line(struct scene_options *options, const char *name, struct polygon **line,
                    struct error *error) {
    *line = options->lines;
    return find_polygon(line, &options->line_count, MAX_LINES, "lines", name, error);
}

/* Each item begins with its polygon. */
static void remove_named(void *items, size_t size, int *count, const char *name) {
    char *end = (char *)items + (size_t)*count * size;
    for (char *item = items; item < end; item += size) {
        if (strcmp(((const struct polygon *)item)->name, name) != 0)
            continue;
        memmove(item, item + size, (size_t)(end - item) - size);
        memset(end - size, 0, size);
        --*count;
        return;
    }
}

void zones_remove(struct scene_options *options, const char *name) {
    remove_named(options->zones, sizeof *options->zones, &options->zone_count, name);
}

void zones_remove_mask(struct scene_options *options, const char *name) {
    remove_named(options->masks, sizeof *options->masks, &options->mask_count, name);
}

void zones_remove_line(struct scene_options *options, const char *name) {
    remove_named(options->lines, sizeof *options->lines, &options->line_count, name);
}

static int64_t turn(const uint16_t *a, const uint16_t *b, const uint16_t *c) {
    return (int64_t)(b[0] - a[0]) * (c[1] - a[1]) - (int64_t)(b[1] - a[1]) * (c[0] - a[0]);
}

int64_t polygon_double_area(const struct polygon *polygon) {
    int64_t sum = 0;
    for (int i = 2; i < polygon->count; i++)
        sum += turn(polygon->corners[0], polygon->corners[i - 1], polygon->corners[i]);
    return llabs(sum);
}

static int check_shape(const struct polygon *self, struct error *error) {
    if (self->count < 3)
        return FAIL(error, EINVAL, "it needs at least 3 corners, as in 0,0 0.5,0 0.5,1 0,1");
    for (int i = 0; i < self->count; i++) {
        for (int j = i + 2; j < self->count; j++) {
            const uint16_t *a = self->corners[i], *b = self->corners[i + 1];
            const uint16_t *c = self->corners[j], *d = self->corners[(j + 1) % self->count];
            if (turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0)
                return FAIL(error, EINVAL,
                            "its sides from corners %d and %d cross; list the corners in order round it",
                            i + 1, j + 1);
        }
    }
    return polygon_double_area(self) ? 0 : FAIL(error, EINVAL, "its corners lie on one line");
}

static int parse_corners(struct polygon *polygon, const char *text, struct error *error) {
    static const char separators[] = " \t,;()[]";
    memset(polygon->corners, 0, sizeof polygon->corners);
    int numbers = 0;
    for (text += strspn(text, separators); *text; text += strspn(text, separators), numbers++) {
        char *end = NULL;
        const double value = strtod(text, &end);
        const int length = (int)strcspn(text, separators);
        if (end != text + length || !(value >= 0 && value <= 1))
            return FAIL(error, EINVAL, "'%.*s' is not a fraction of the frame from 0 to 1, such as 0.25",
                        min_int(length, text_quotable(text)), text);
        if (numbers == 2 * MAX_CORNERS)
            return FAIL(error, EINVAL, "it can have at most %d corners", MAX_CORNERS);
        polygon->corners[numbers / 2][numbers % 2] = (uint16_t)lround(value * POLYGON_UNIT);
        text = end;
    }
    polygon->count = numbers / 2;
    return numbers % 2 ? FAIL(error, EINVAL, "its last corner has an x and no y") : 0;
}

int polygon_parse(struct polygon *polygon, const char *text, struct error *error) {
    return parse_corners(polygon, text, error) < 0 ? -EINVAL : check_shape(polygon, error);
}

int line_parse(struct polygon *line, const char *text, struct error *error) {
    if (parse_corners(line, text, error) < 0)
        return -EINVAL;
    if (line->count != 2)
        return FAIL(error, EINVAL, "it needs exactly 2 points, as in 0.5,0 0.5,1");
    return memcmp(line->corners[0], line->corners[1], sizeof line->corners[0])
               ? 0
               : FAIL(error, EINVAL, "its two points are the same");
}

int zones_in_force(const struct scene_options *options) {
    return max_int(options->zone_count, 1);
}

struct zone zones_get(const struct scene_options *options, int index) {
    enum { FAR = POLYGON_UNIT };
    if (!options->zone_count)
        return (struct zone){{WHOLE_FRAME, 4, {{0, 0}, {FAR, 0}, {FAR, FAR}, {0, FAR}}}, options->rules};
    struct zone zone = options->zones[index];
    int own[RULES], inherited[RULES];
    memcpy(own, &zone.rules, sizeof own);
    memcpy(inherited, &options->rules, sizeof inherited);
    for (int i = 0; i < RULES; i++)
        own[i] = own[i] == RULE_UNSET ? inherited[i] : own[i];
    memcpy(&zone.rules, own, sizeof own);
    return zone;
}
