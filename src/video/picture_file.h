/* Frames in colour, as JPEG or PNG files in memory. Any thread. */
#pragma once

#include "base/error.h"

#include <libavcodec/packet.h>
#include <libavutil/frame.h>

enum picture_format { PICTURE_JPEG, PICTURE_PNG, PICTURE_FORMATS };

extern const char *const picture_format_names[PICTURE_FORMATS];

/* The frame's size, reduced in proportion if it is wider than `max_width`, which is 0 for no limit. */
void picture_fit(const AVFrame *frame, int max_width, int *width, int *height);

/* The frame is in the host's memory, in any pixel format. */
int picture_encode(const AVFrame *frame, enum picture_format format, int max_width, AVPacket *file,
                   struct error *error);

/* A copy that shares no memory with the frame, or NULL. A webcam's frame is the driver's memory, of which
 * there is little, and which goes when the device is closed. */
AVFrame *picture_copy(const AVFrame *frame);
