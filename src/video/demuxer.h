/* A URL in, the packets of its main video stream out. One thread, from open to close. */
#pragma once

#include "base/error.h"

#include <libavformat/avformat.h>
#include <stdatomic.h>
#include <stdbool.h>

struct demuxer;

struct demuxer_info {
    const AVStream *stream;
    bool live;                          /* it arrives at its own pace */
    bool repeatable;                    /* opening it again gives the same video */
    int rotation;                       /* degrees clockwise */
    double frame_rate, start, duration; /* NAN where unknown */
};

/* Calls fail with -ECANCELED soon after another thread sets `*cancelled`. */
int demuxer_open(const char *url, const atomic_bool *cancelled, struct demuxer **demuxer,
                 struct error *error);
const struct demuxer_info *demuxer_info(const struct demuxer *demuxer);

/* Returns 1 with a packet, 0 at a clean end, or an error, which a truncated input gives at its end. */
int demuxer_read(struct demuxer *demuxer, AVPacket *packet, struct error *error);

void demuxer_close(struct demuxer *demuxer);
