/* Takes blocks away from an object that has turned out to be two. One thread at a time. */
#pragma once

#include "scene/segmentation.h"

/* Of the blobs that it has blocks in, each object keeps the one with the most, and those that lie mostly in
 * its box, as behind a post. */
void parting_by_blobs(struct segmentation *segmentation, const struct field *field,
                      const struct object *objects, int count);

/* Tells apart upright things, such as people, that touch but have background between them for the most part.
 */
void parting_at_waist(struct segmentation *segmentation, const struct evidence *evidence,
                      const struct object *object, int owner);
