/* Shares the foreground among the objects that are expected there, and cuts the rest into new ones. One
 * thread at a time. */
#pragma once

#include "scene/object.h"
#include "scene/region.h"

struct segmentation {
    uint8_t *owners; /* for each block: the index of a region, or NOBODY */
    int *blobs;      /* for each block: the connected foreground that it is in, from 1; or 0 */
    float *costs;    /* for each block: how badly it fits its owner */
    int *foreground, foreground_count; /* the blocks, blob by blob */
    int *queue;
    /* First those of the objects, in their order, and then the new ones. */
    struct region regions[MAX_FOLLOWED];
    int region_count;
};

/* Starts zeroed. */
int segmentation_reset(struct segmentation *segmentation, const struct field *field, struct error *error);

/* The objects are oldest first, and their boxes are where they are expected. */
void segmentation_run(struct segmentation *segmentation, const struct evidence *evidence,
                      const struct object *objects, int count);

void segmentation_free(struct segmentation *segmentation);
