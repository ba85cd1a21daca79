/* What is drawn over a frame. The pen works in the frame's own pixels. */
#pragma once

#include "scene/events.h"

#include <cairo.h>

/* Both show the way that objects move, which is the opposite of their vectors. */
void overlay_arrows(cairo_t *pen, const struct field *field);
void overlay_wheel(cairo_t *pen, const struct field *field);

void overlay_mask(cairo_t *pen, const struct polygon *mask, const struct field *field);

void overlay_line(cairo_t *pen, const struct polygon *line, const struct line_total *total,
                  const struct field *field);

void overlay_objects(cairo_t *pen, const struct field *field);

/* `active_event` is NULL if nothing is going on there. The whole frame has no outline. */
void overlay_zone(cairo_t *pen, const struct polygon *zone, const struct active_event *active_event,
                  const struct field *field);

void overlay_notice(cairo_t *pen, const char *text, const struct field *field);
