/* A pyramid takes some sixty launches, and with live cameras the batches are small and many. This keeps a
 * graph of those launches for each shape of batch that has come up. One bound thread. */
#pragma once

#include "gpu/graph.h"
#include "motion/rules/plan.h"

enum { CACHED_GRAPHS = 64 };

/* The most that any job has on a level. */
struct level_extent {
    int halving_threads, feature_threads, cells, scan_radius;
};

/* All that the launches depend on. Compared byte by byte. */
struct pyramid_shape {
    cuda_address plans;
    int64_t count;
    int variant, top;
    struct level_extent extents[PYRAMID_MAX_LEVELS];
};

/* Starts zeroed. */
struct graph_cache {
    struct cached_graph {
        struct pyramid_shape shape;
        struct gpu_graph graph;
        double last_used;
    } entries[CACHED_GRAPHS];
};

/* Returns the shape's graph, an empty one to record it in, or NULL if the cache is full of graphs in use. */
struct gpu_graph *graph_cache_find(struct graph_cache *cache, const struct pyramid_shape *shape);

void graph_cache_free(struct graph_cache *cache);
