/* What counts as an event in a stream, and where. Any thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_ZONES = 16,
    MAX_MASKS = 16,
    MAX_LINES = 8,
    MAX_CORNERS = 32,
    ZONE_NAME_BYTES = 63,
    POLYGON_UNIT = 10000
};
enum { RULE_UNSET = -1 };

enum mount { MOUNT_FIXED, MOUNT_MOVING };
enum heading { HEADING_ANY, HEADING_RIGHT, HEADING_DOWN, HEADING_LEFT, HEADING_UP };
enum anchor { ANCHOR_ANY, ANCHOR_CENTER, ANCHOR_BOTTOM };

/* Given in place of its corners, it removes a zone, a mask or a line. */
#define NO_POLYGON "none"

/* The name of the zone that a stream has if it is given none. */
#define WHOLE_FRAME "all"

/* All are ints, as the table of options stores them. In a zone, each may be RULE_UNSET. */
struct event_rules {
    int min_size, min_travel, min_speed; /* pixels, and pixels a second */
    int min_duration, quiet_time;        /* decimals, in seconds */
    int direction;                       /* enum heading */
    int anchor;                          /* enum anchor */
};

struct polygon {
    char name[ZONE_NAME_BYTES + 1];
    int count;
    uint16_t corners[MAX_CORNERS][2]; /* x and y, in POLYGON_UNITs of the frame's width and height */
};

struct zone {
    struct polygon polygon;
    struct event_rules rules;
};

/* Padded with zeros, so that two can be compared as memory. */
struct scene_options {
    int mount; /* enum mount */
    int objects;
    struct event_rules rules;
    int zone_count, mask_count, line_count;
    struct zone zones[MAX_ZONES];
    struct polygon masks[MAX_MASKS];
    struct polygon lines[MAX_LINES]; /* with two corners each */
};

/* Each finds the one of that name, or adds it with no corners. They fail with -EINVAL. */
int zones_find(struct scene_options *options, const char *name, struct zone **zone, struct error *error);
int zones_find_mask(struct scene_options *options, const char *name, struct polygon **mask,
                    struct error *error);
int zones_find_line(struct scene_options *options, const char *name, struct polygon **line,
                    struct error *error);

/* There need be none of that name. */
void zones_remove(struct scene_options *options, const char *name);
void zones_remove_mask(struct scene_options *options, const char *name);
void zones_remove_line(struct scene_options *options, const char *name);

/* From pairs of fractions, as in "0,0 0.5,0 0.5,1". Fails with -EINVAL. */
int polygon_parse(struct polygon *polygon, const char *text, struct error *error);
int line_parse(struct polygon *line, const char *text, struct error *error);

/* Twice its area in square POLYGON_UNITs, whichever way round it goes. */
int64_t polygon_double_area(const struct polygon *polygon);

/* At least 1. Each comes with the stream's rules filled in. */
int zones_in_force(const struct scene_options *options);
struct zone zones_get(const struct scene_options *options, int index);
