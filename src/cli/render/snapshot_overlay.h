/* Turns a snapshot for display, and draws over it. */
#pragma once

#include "cli/motion_picture.h"
#include "video/picture_file.h"

#include <jansson.h>

/* Each is set if its flag was given. */
struct overlay_choice {
    const char *zones, *objects, *arrows;
};

/* The picture is a PNG of the full size, and `stream` is its entry in the status. */
int snapshot_overlay(const struct motion_picture *taken, json_t *stream, const struct overlay_choice *chosen,
                     enum picture_format format, AVPacket *file, struct error *error);
