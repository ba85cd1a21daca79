/* Images that a pattern names, such as frame%04d.png or frame*.png. FFmpeg's own reader looks for the first
 * only among the lowest numbers, stops at a hole, and puts frame10 before frame2. One thread. */
#pragma once

#include "base/error.h"

#include <glob.h>
#include <libavformat/avformat.h>
#include <stdbool.h>

/* Starts zeroed. */
struct sequence {
    char **paths; /* in the order of their numbers */
    size_t count, next;
    glob_t matches;
};

bool sequence_is_pattern(const char *path);

/* Fails with -ENOENT if nothing matches. Free it after a failure too. */
int sequence_find(struct sequence *sequence, const char *pattern, struct error *error);

/* Returns 0 with the next image, whose timestamp is its place, or one of FFmpeg's errors. */
int sequence_read(struct sequence *sequence, AVPacket *packet);

void sequence_free(struct sequence *sequence);
