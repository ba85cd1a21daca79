#include "motion/cuda/graph_cache.h"

#include "base/clock.h"

#include <string.h>

/* Recording costs several times as much as launching, so many shapes must not keep displacing each other. */
static const double kept_seconds = 10;

struct gpu_graph *graph_cache_find(struct graph_cache *cache, const struct pyramid_shape *shape) {
    double now = clock_monotonic();
    struct cached_graph *oldest = cache->entries;
    for (struct cached_graph *entry = cache->entries; entry < cache->entries + CACHED_GRAPHS; entry++) {
        if (!memcmp(&entry->shape, shape, sizeof *shape)) {
            entry->last_used = now;
            return &entry->graph;
        }
        if (entry->last_used < oldest->last_used)
            oldest = entry;
    }
    if (oldest->shape.count && now - oldest->last_used < kept_seconds)
        return NULL;
    gpu_graph_free(&oldest->graph);
    oldest->shape = *shape;
    oldest->last_used = now;
    return &oldest->graph;
}

void graph_cache_free(struct graph_cache *cache) {
    for (int i = 0; i < CACHED_GRAPHS; i++)
        gpu_graph_free(&cache->entries[i].graph);
}
