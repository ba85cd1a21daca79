/* An input that FFmpeg has open: how it is reached, how long a call may take, and why one failed. One thread
 * at a time. */
#pragma once

#include "video/access.h"
#include "video/ffmpeg_log.h"

#include <stdatomic.h>

/* Starts zeroed but for `input` and `cancelled`, and must not move. */
struct container {
    const struct input_options *input;
    const atomic_bool *cancelled;
    atomic_bool interrupted; /* any thread may set it */

    AVFormatContext *format;
    struct access access;
    struct ffmpeg_log log;
    AVIOContext *pipe, *http;
    bool multipart; /* MJPEG over HTTP, to be read from `http` by jpeg_read() */

    int (*open_nested)(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                       AVDictionary **options);
    double patience, deadline;
    bool closing;
};

/* Close it after a failure too. */
int container_open(struct container *container, const char *url, struct error *error);

/* Call before using `format`, on the thread that will. What is not a file gets `patience` seconds. */
void container_begin(struct container *container, double patience);
bool container_should_stop(const struct container *container);

/* Turns one of FFmpeg's errors into ours. `if_invalid` describes data that made no sense. */
int container_explain(const struct container *container, int code, const char *if_invalid,
                      struct error *error);

void container_close(struct container *container);
