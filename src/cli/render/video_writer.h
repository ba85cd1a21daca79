/* Encodes pictures into a video file, in the format that its name says. Errors give the cause only. */
#pragma once

#include "base/error.h"

#include <cairo.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

/* Starts zeroed. */
struct video_writer {
    AVFormatContext *file;
    AVCodecContext *encoder;
    struct SwsContext *converter;
    AVFrame *frame;
    AVPacket *packet;
    int64_t next_pts;
    int begun;
};

/* Chooses the format, and touches no file. Close it after a failure too. */
int video_writer_prepare(struct video_writer *writer, const char *path, struct error *error);

/* The first picture creates the file. */
int video_writer_put(struct video_writer *writer, cairo_surface_t *picture, AVRational pixel_aspect,
                     double seconds, struct error *error);

int video_writer_close(struct video_writer *writer, struct error *error);
