/* How far an object has gone, judged by its box alone. Any thread. */
#pragma once

#include "base/field.h"
#include "scene/box.h"

/* The motion of the whole box, since it set out or last turned back. */
struct way {
    struct point shift;
    struct box furthest;
    float seconds;
    int strides;       /* pictures in which it got further */
    bool has_advanced; /* the latest is one of them */
};

/* What is too slow for vectors shows as a front that takes in one row of blocks after another. */
struct creep {
    struct point shift;
    struct box swept; /* all that it has covered */
    float reach;      /* the length of the shift at the latest stride */
    float since_stride;
    int strides;
};

struct travel {
    struct way way;
    struct creep creep;
    /* Where it has been within a block of, and within half its size of; and for how many seconds. */
    struct point stood, stayed;
    float stopped, lingered;
    bool has_left; /* any place where it stayed */
};

struct travel travel_begin(struct box box);

/* Call it for each picture. `camera_shift` is how far the background has gone in it. */
void travel_age(struct travel *travel, float step, struct point camera_shift);

/* Call it next, if the object is seen. `box` is the object's, and `seen` that of its blocks in this picture.
 */
void travel_follow(struct travel *travel, struct box box, struct box seen, float age,
                   const struct field *field);
