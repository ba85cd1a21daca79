#include "pipeline/analysis_settings.h"

#include <stdlib.h>
#include <string.h>

struct analysis_settings *analysis_settings_create(const struct stream_options *options) {
    struct analysis_settings *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct analysis_settings){
        .references = 1, .search = options->search, .distance = options->distance, .scene = options->scene};
    char *end = self->zone_names;
    for (int i = 0; i < zones_in_force(&options->scene); i++)
        end = stpcpy(end, zones_get(&options->scene, i).polygon.name) + 1;
    self->zone_names_size = (size_t)(end - self->zone_names);
    self->block_follows_frame = options_block_follows_frame(options);
    self->search.is_block_given = false;
    self->search.appearance = true;
    self->search.all_corners = options->scene.mount == MOUNT_MOVING;
    return self;
}

struct search_options analysis_settings_search(const struct analysis_settings *settings, int width,
                                               int height) {
    enum { SMALL_BLOCK = 8, LARGE_FRAME_PIXELS = 1280 * 720 };
    struct search_options search = settings->search;
    if (settings->block_follows_frame && width * height < LARGE_FRAME_PIXELS)
        search.block = SMALL_BLOCK;
    return search;
}

void analysis_settings_assign(struct analysis_settings **holder, struct analysis_settings *settings) {
    if (*holder == settings)
        return;
    if (settings)
        settings->references++;
    if (*holder && --(*holder)->references == 0)
        free(*holder);
    *holder = settings;
}
