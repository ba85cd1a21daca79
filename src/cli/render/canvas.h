/* A picture to draw on, of one size and turned for display, whatever frames are laid on it. */
#pragma once

#include "base/error.h"

#include <cairo.h>
#include <libavutil/frame.h>
#include <stdbool.h>

/* Starts zeroed but for `square_pixels`, and takes its size and shape from the first frame. */
struct canvas {
    bool square_pixels; /* anamorphic video is stretched, for a format whose viewers would not do that */
    AVRational pixel_aspect;
    cairo_surface_t *surface, *frame;
    cairo_t *pen; /* in the latest frame's own pixels */
    struct SwsContext *converter;
};

/* Covers all that was drawn. `rotation` is in degrees clockwise. */
int canvas_lay(struct canvas *canvas, const AVFrame *frame, int rotation, struct error *error);

void canvas_free(struct canvas *canvas);
