/* Decides what really goes somewhere. It confirms those objects, and finds for each zone the largest that
 * meets its rules. The evidence is a cluster of blocks whose vectors agree, or else the way of an object's
 * box. One thread at a time. */
#pragma once

#include "scene/clusters.h"
#include "scene/tracker.h"

struct detection {
    bool seen;
    bool only_stirs;         /* it keeps an event going, and starts none */
    uint64_t id;             /* of the object, or 0 if there are too many to follow */
    int x, y, width, height; /* its box, in pixels */
    struct point velocity;   /* pixels a second */
};

struct detector {
    int zone_count;
    struct zone_rules rules;
    uint32_t *map;
    struct clusters clusters;
};

/* Starts zeroed. Prepares it for fields of that size. */
int detector_reset(struct detector *detector, const struct scene_options *options, const struct field *field,
                   struct error *error);

/* Takes new zones, masks and rules, for fields of the same size. */
void detector_configure(struct detector *detector, const struct scene_options *options,
                        const struct field *field);

/* Gives a detection for each zone. The tracker has had the same evidence. */
void detector_find(struct detector *detector, const struct evidence *evidence, struct tracker *tracker,
                   struct detection *detections);

/* With its box cut to the frame. */
struct detection detection_of(const struct object *object, const struct field *field);

/* A bit for each zone that the object is in. */
uint32_t detector_zones_of(const struct detector *detector, const struct object *object,
                           const struct field *field);

void detector_free(struct detector *detector);
