/* Images that a pattern names, such as frame%04d.png or frame*.png. FFmpeg's own reader looks for the first
 * only among the lowest numbers, stops at a hole, and puts frame10 before frame2. One thread. */
#pragma once

#include "base/error.h"

#include <glob.h>
#include <libavformat/avformat.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Starts zeroed. */
struct sequence {
    const char *pattern;
    char **paths; /* in the order of their numbers */
    size_t count, next;
    int64_t images_read;
    glob_t matches;
    bool finished; /* no more are waited for */
};

bool sequence_is_pattern(const char *path);

/* Fails with -ENOENT if nothing matches. `pattern` must outlast it. Free it after a failure too. */
int sequence_find(struct sequence *sequence, const char *pattern, struct error *error);

/* Adds the images that have appeared after the last known one. Returns whether there were any. */
bool sequence_grow(struct sequence *sequence);

/* Waits until the next image has a successor, which shows that it has been written whole, or until none has
 * appeared for `timeout` seconds. */
void sequence_await(struct sequence *sequence, double timeout, const atomic_bool *cancelled);

/* Returns 0 with the next image, whose timestamp is its place, or one of FFmpeg's errors. */
int sequence_read(struct sequence *sequence, AVPacket *packet);

void sequence_free(struct sequence *sequence);
