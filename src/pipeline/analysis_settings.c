#include "pipeline/analysis_settings.h"

#include <stdlib.h>

struct analysis_settings *analysis_settings_create(const struct stream_options *options) {
    struct analysis_settings *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct analysis_settings){1, options->search, options->distance, options->scene};
    self->search.appearance = true;
    self->search.all_corners = options->scene.mount == MOUNT_MOVING;
    return self;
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
