/* A URL in, luma planes out. Calls block, and belong to the thread that opened the source. An error gives
 * the cause only; the caller names the input. */
#pragma once

#include "base/error.h"
#include "base/plane.h"

#include <stdatomic.h>

struct source;

struct source_info {
    bool live;         /* it arrives at its own pace, and cannot wait */
    bool repeatable;   /* opening it again gives the same video */
    double frame_rate; /* NAN if unknown */
};

struct source_frame {
    struct plane luma; /* lasts until the next call */
    double pts;        /* seconds, or NAN */
    double progress;   /* from 0 to 1, or NAN */
    int rotation;      /* degrees clockwise */
    bool after_damage; /* the decoder has met damage since the frame before */
};

/* Calls fail with -ECANCELED soon after another thread sets `*cancelled`. */
int source_open(const char *url, int decoder_threads, const atomic_bool *cancelled, struct source **source,
                struct error *error);

struct source_info source_info(const struct source *source);

/* Returns 1 with a frame, 0 at the end, or an error. All that can be decoded comes before an error. */
int source_read(struct source *source, struct source_frame *frame, struct error *error);

void source_close(struct source *source);
