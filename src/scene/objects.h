/* Joins blocks that move alike into objects, and finds for each zone the largest that meets its rules. One
 * thread at a time. */
#pragma once

#include "options/zones.h"
#include "scene/rain.h"

struct detection {
    bool seen;
    int x, y, width, height; /* its box, in pixels */
    struct point velocity;   /* pixels a second */
};

struct objects {
    int zone_count;
    struct event_rules rules[MAX_ZONES];
    uint32_t *map;
    struct rain rain;
    int *stack;
    bool suspect; /* the field in hand is */
    bool *loose;  /* it moves, and is in no object yet */
};

/* Starts zeroed. Prepares it for fields of that size. */
int objects_reset(struct objects *objects, const struct scene_options *options, const struct field *field,
                  struct error *error);

/* Takes new zones, masks and rules, for fields of the same size. */
void objects_configure(struct objects *objects, const struct scene_options *options,
                       const struct field *field);

/* Gives a detection for each zone. */
void objects_find(struct objects *objects, const struct tracks *tracks, const struct field *field,
                  struct detection *detections);

void objects_free(struct objects *objects);
