#include "options/masking.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* A strip that lies between so many rows of a zone is about a block high in the largest frame. */
enum { ROWS = 256 };

/* In POLYGON_UNITs, to which corners are rounded. */
static const double slack = 1;

/* Where a row enters and leaves a polygon, from the left. */
struct crossings {
    int count;
    double x[MAX_CORNERS];
};

static int compare_doubles(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static struct crossings cross(const struct polygon *polygon, double y) {
    struct crossings found = {0};
    for (int i = 0; i < polygon->count; i++) {
        const uint16_t *a = polygon->corners[i];
        const uint16_t *b = polygon->corners[(i + 1) % polygon->count];
        if ((a[1] <= y) != (b[1] <= y))
            found.x[found.count++] = a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1]);
    }
    qsort(found.x, (size_t)found.count, sizeof *found.x, compare_doubles);
    return found;
}

/* How far to the right of `x` the masks reach without a break. */
static double masked_until(const struct crossings *masks, int count, double x) {
    for (double before = -INFINITY; x > before;) {
        before = x;
        for (const struct crossings *mask = masks; mask < masks + count; mask++)
            for (int i = 0; i + 1 < mask->count; i += 2)
                x = mask->x[i] <= x + slack ? fmax(x, mask->x[i + 1]) : x;
    }
    return x;
}

static bool row_is_masked(const struct scene_options *options, const struct polygon *zone, double y) {
    struct crossings masks[MAX_MASKS];
    for (int i = 0; i < options->mask_count; i++)
        masks[i] = cross(&options->masks[i], y);
    const struct crossings row = cross(zone, y);
    for (int i = 0; i + 1 < row.count; i += 2)
        if (masked_until(masks, options->mask_count, row.x[i] - slack) < row.x[i + 1] - slack)
            return false;
    return true;
}

static bool is_masked(const struct scene_options *options, const struct polygon *zone) {
    double top = POLYGON_UNIT;
    double bottom = 0;
    for (int i = 0; i < zone->count; i++) {
        top = fmin(top, zone->corners[i][1]);
        bottom = fmax(bottom, zone->corners[i][1]);
    }
    for (int row = 0; row < ROWS; row++)
        if (!row_is_masked(options, zone, top + (bottom - top) * (row + 0.5) / ROWS))
            return false;
    return true;
}

int masking_check(const struct scene_options *options, struct error *error) {
    static const struct polygon frame = {
        .count = 4, .corners = {{0, 0}, {POLYGON_UNIT, 0}, {POLYGON_UNIT, POLYGON_UNIT}, {0, POLYGON_UNIT}}};
    if (options->mask_count && !options->zone_count && is_masked(options, &frame))
        return FAIL(error, EINVAL, "the masks cover the whole frame, so there could never be an event");
    for (int i = 0; options->mask_count && i < options->zone_count; i++)
        if (is_masked(options, &options->zones[i].polygon))
            return FAIL(error, EINVAL, "the masks cover all of zone '%s', so it could never have an event",
                        options->zones[i].polygon.name);
    return 0;
}
