#include "reconstruction.h"

#include <stdlib.h>
#include <string.h>

int reconstruction_add(struct reconstruction *reconstruction, const struct hevc_settings *settings,
                       const x265_picture *picture) {
    const struct video_format *format = &settings->format;
    uint8_t *next = reconstruction->waiting[picture->pts % MAX_REORDERED] = malloc(frame_bytes(format));
    if (!next)
        return -1;
    for (int plane = 0; plane < plane_count(format); plane++)
        for (int y = 0; y < plane_height(format, plane); y++)
            next =
                mempcpy(next, (const uint8_t *)picture->planes[plane] + (ptrdiff_t)y * picture->stride[plane],
                        (size_t)row_bytes(format, plane));
    for (uint8_t **due = NULL; *(due = &reconstruction->waiting[reconstruction->written % MAX_REORDERED]);
         reconstruction->written++) {
        fwrite(*due, frame_bytes(format), 1, settings->reconstruction.file);
        free(*due);
        *due = NULL;
    }
    return 0;
}

void reconstruction_free(struct reconstruction *reconstruction) {
    for (int i = 0; i < MAX_REORDERED; i++)
        free(reconstruction->waiting[i]);
}
