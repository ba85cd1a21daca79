/* Cuts JPEG pictures out of a camera's HTTP stream by their own markers. Cameras get the MIME boundaries and
 * lengths between them wrong in every way, and FFmpeg's parser holds each picture until the next. */
#pragma once

#include <libavformat/avformat.h>
#include <stdbool.h>

/* Starts zeroed. */
struct jpeg_reader {
    bool inside;      /* the next picture's start marker has been read */
    bool has_read;    /* a picture */
    bool by_length;   /* the latest picture had no end marker, and its Content-Length was right */
    size_t announced; /* the Content-Length of the next picture, or 0 */
};

/* Returns 0 with a picture as soon as it is known to be whole, or one of FFmpeg's errors. */
int jpeg_read(struct jpeg_reader *reader, AVIOContext *input, AVPacket *packet);

/* Reads on to find whether there is exactly one picture. */
bool jpeg_is_single(AVIOContext *input);
