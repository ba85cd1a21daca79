/* The blocks of one object in one picture, measured. Any thread. */
#pragma once

#include "scene/evidence.h"

/* Starts zeroed. */
struct region {
    int blocks, changing, stirring, vectors; /* all, and those of each kind */
    struct box box;                          /* to a fraction of a block */
    struct point velocity;                   /* by its vectors */
    uint32_t zones;
    float contrast, mass; /* the greatest difference from the background, and the sum of them */
    float contact;        /* that sum, along the sides where it touches other regions */
    int neighbour;        /* the oldest other object that it touches, or NOBODY */
    bool is_attached;     /* the background does not show between it and those others */
    bool in_pieces;       /* that lie side by side */
    float gap;            /* the x between them */

    struct box edge_strengths; /* of the strongest block in each outermost row and column */
    float weights;             /* of its vectors */
};

void region_add(struct region *region, const struct evidence *evidence, int block);

/* Call it after the last block, if there was any. */
void region_finish(struct region *region, const struct field *field);

static inline float region_area(const struct region *region, const struct field *field) {
    return (float)(region->blocks * field->block * field->block);
}
