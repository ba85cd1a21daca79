/* Finds the objects that cross a stream's lines. Any thread. */
#pragma once

#include "base/field.h"
#include "scene/object.h"

/* For someone who looks along the line from its first point to its second. */
enum side { SIDE_LEFT, SIDE_RIGHT, SIDES };

static inline const char *side_name(enum side side) {
    return side == SIDE_LEFT ? "left" : "right";
}

/* Of length 1. */
struct point line_rightward(struct point from, struct point to);

/* The point of the box that stands for the object. The bottom is that of the picture as it is displayed. */
struct point anchor_point(struct box box, enum anchor anchor, const struct field *field);

/* Keeps what is known of the object's side of each line that is the same as before. */
void lines_carry_over(const struct scene_options *before, const struct scene_options *options,
                      struct object *object);

/* Call it for each picture in which the object is seen. It sets a bit for each line that the object has now
 * crossed, under the side that it went to. */
void lines_follow(const struct scene_options *options, struct object *object, const struct field *field,
                  uint32_t crossed[SIDES]);
