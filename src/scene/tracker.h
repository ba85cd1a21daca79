/* Follows objects from picture to picture, and gives each that goes somewhere a lasting id. One thread at a
 * time. */
#pragma once

#include "scene/segmentation.h"

struct tracker {
    struct object objects[MAX_FOLLOWED]; /* oldest first */
    int count;
    uint64_t last_id;
    struct segmentation segmentation;
    uint8_t places[MAX_FOLLOWED]; /* for each of the latest regions: the index of its object, or NOBODY */
    uint8_t *covers;              /* an enum cover for each block */
};

/* Starts zeroed. Forgets the objects, and never gives their ids again. */
int tracker_reset(struct tracker *tracker, const struct field *field, struct error *error);

/* `camera_shift` is how far the background has gone in the picture since the last call. */
void tracker_update(struct tracker *tracker, const struct evidence *evidence, struct point camera_shift);

/* The object that has that block in the latest picture, or NULL. */
struct object *tracker_owner(struct tracker *tracker, int block);

/* For an object that has gone somewhere. */
void tracker_confirm(struct tracker *tracker, struct object *object);

/* Marks what the background must not learn. Call it once the objects have been confirmed. */
void tracker_cover(struct tracker *tracker, const struct field *field);

/* Whether it is confirmed, and has been seen lately enough to be reported. */
bool object_is_present(const struct object *object);

void tracker_free(struct tracker *tracker);
