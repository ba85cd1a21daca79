/* Joins neighbouring blocks whose vectors agree, and keeps the clusters that have really gone somewhere. One
 * thread at a time. */
#pragma once

#include "scene/evidence.h"
#include "scene/rain.h"
#include "scene/zone_map.h"

/* So many times the least travel is beyond doubt. Nothing less counts where things sway, or in damaged video.
 */
enum { FAR_FACTOR = 4 };

struct zone_rules {
    struct event_rules of[EVERYWHERE + 1];
    uint32_t anchored; /* a bit for each zone that tests one point of an object */
};

struct cluster {
    int seed; /* one of its blocks */
    struct box box;
    struct point velocity;
    float area;
    /* A bit for each zone that it is in, and for each whose least travel and duration it has. */
    uint32_t zones, reached;
};

struct clusters {
    struct rain rain;
    int *stack;
    bool *loose; /* it moves, and is in no cluster yet */
    int next;    /* among the moving blocks */
};

/* Starts zeroed. Prepares it for fields of that size. */
int clusters_reset(struct clusters *clusters, const struct field *field, struct error *error);

/* The evidence must have vectors. Take all of its clusters. */
void clusters_begin(struct clusters *clusters, const struct evidence *evidence);
bool clusters_take(struct clusters *clusters, const struct evidence *evidence, const struct zone_rules *rules,
                   struct cluster *cluster);

void clusters_free(struct clusters *clusters);
