/* The options with which frames are searched and analysed. They never change: a stream gets new ones, and
 * each frame keeps those that it came with. Any thread. */
#pragma once

#include "options/options.h"

#include <stdatomic.h>

struct analysis_settings {
    atomic_int references;
    struct search_options search;
    bool block_follows_frame;
    int distance;
    struct scene_options scene;
    char zone_names[MAX_ZONES * (ZONE_NAME_BYTES + 1)]; /* as a field has them */
    size_t zone_names_size;
};

/* Returns one reference, or NULL if memory is short. */
struct analysis_settings *analysis_settings_create(const struct stream_options *options);

/* For a frame of that size. */
struct search_options analysis_settings_search(const struct analysis_settings *settings, int width,
                                               int height);

/* Makes `*holder` refer to `settings`, in place of what it did. Either may be NULL. */
void analysis_settings_assign(struct analysis_settings **holder, struct analysis_settings *settings);
