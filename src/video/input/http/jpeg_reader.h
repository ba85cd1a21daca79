/* Cuts JPEG pictures out of a camera's HTTP stream by their own markers. Cameras get the MIME boundaries and
 * lengths between them wrong in every way, and FFmpeg's parser holds each picture until the next. */
#pragma once

#include <libavformat/avformat.h>

/* Returns 0 with a picture as soon as its last byte has come, or one of FFmpeg's errors. */
int jpeg_read(AVIOContext *input, AVPacket *packet);
