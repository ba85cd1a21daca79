/* What is known of one object that is being followed. */
#pragma once

#include "options/zones.h"
#include "scene/travel.h"

enum { MAX_FOLLOWED = 128, NOBODY = UINT8_MAX };

struct object {
    uint64_t id; /* 0 until it is confirmed by going somewhere */
    struct box box;
    struct point velocity; /* pixels a second, without the camera's */
    float area, peak_area; /* of its blocks, in pixels; the peak fades */
    float contrast;        /* their greatest difference from the background, smoothed */
    uint32_t zones;        /* that they are in */
    int pictures;          /* that it was seen in */
    struct travel travel;

    /* Seconds since it first appeared, was last seen, and was last shown by vectors to go somewhere. */
    float age, unseen, without_vectors;
    /* Seconds in which it has gone along with an older object that it touches; has done so above or below
     * that one; and has been in pieces that lie side by side. */
    float joined, stacked, parted;
    float area_alone;   /* when it last had an id and touched no other, or 0 */
    float first_gap;    /* the x between the pieces when they were first seen */
    float since_parted; /* seconds */
    bool is_parting;    /* they are two objects */

    bool stirs;       /* a tenth of its blocks moved or jumped in the latest picture */
    bool is_changing; /* so many have changed at all in the last moment */
    bool is_attached;

    uint32_t raised; /* a bit for each zone whose rules it has lately met */
    float since_raised;

    int8_t sides[MAX_LINES]; /* of each line, where it last was clearly: 1 or -1; 0 if that is not known */
    struct point anchor;     /* in the picture before */
    uint32_t passed;         /* a bit for each line that it last went through, and not round */
};

/* Patches of foliage make a box that is mostly empty. */
static inline bool object_is_solid(const struct object *object) {
    return 3 * object->area >= box_area(object->box);
}

/* As a car does in the distance, and the remains of an object that has gone. */
static inline bool object_has_dwindled(const struct object *object) {
    return object->area < 0.6F * object->peak_area;
}
