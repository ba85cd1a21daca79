/* JPEG pictures from a web server: all that an answer holds, and if that is only one, those of further
 * requests. One thread. */
#pragma once

#include "video/input/http/jpeg_reader.h"

struct container;

/* Starts zeroed but for `rate`. */
struct snapshots {
    double rate;       /* requests a second; 0 for the default */
    bool has_one_each; /* so the rest of an answer need not be read */
    struct jpeg_reader reader;
    int pictures; /* in this answer */
    bool polling;
    double requested, delivered; /* when the latest of each was */
    uint32_t checksum;           /* of the latest picture */
};

/* Returns FFmpeg's code. */
int snapshots_read(struct container *container, AVPacket *packet);
