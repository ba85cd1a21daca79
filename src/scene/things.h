/* Joins blocks that move alike into things, and finds for each zone the largest that meets its rules. One
 * thread at a time. */
#pragma once

#include "base/zones.h"
#include "scene/rain.h"

struct sighting {
    bool seen;
    int x, y, width, height; /* its box, in pixels */
    struct point velocity;   /* pixels a second */
};

struct things {
    int zone_count;
    struct event_rules rules[MAX_ZONES];
    uint32_t *map;
    struct rain rain;
    int *stack;
    bool suspect; /* the field in hand is */
    bool *loose;  /* it moves, and is in no thing yet */
};

/* Starts zeroed. Prepares it for fields of that size. */
int things_reset(struct things *things, const struct scene_options *options, const struct field *field,
                 struct error *error);

/* Gives a sighting for each zone. */
void things_find(struct things *things, const struct trails *trails, const struct field *field,
                 struct sighting *sightings);

void things_free(struct things *things);
