/* Whole frames, as the temporal filter takes and gives them: luma, and then any two planes of chroma, with no
 * gaps. A sample of 10 bits has two bytes. Any thread. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define FRAME_FORMAT_NAMES "gray|yuv420p|yuv422p|yuv444p|gray10le|yuv420p10le|yuv422p10le|yuv444p10le"

struct frame_format {
    int width, height;
    int planes, sample_bytes;
    int shift_x, shift_y; /* 1 where chroma has half as many samples */
};

/* `name` is one of FRAME_FORMAT_NAMES, which are FFmpeg's. */
int frame_format_parse(const char *name, int width, int height, struct frame_format *format,
                       struct error *error);

static inline int frame_plane_width(const struct frame_format *format, int plane) {
    return plane ? (format->width + format->shift_x) >> format->shift_x : format->width;
}

static inline int frame_plane_height(const struct frame_format *format, int plane) {
    return plane ? (format->height + format->shift_y) >> format->shift_y : format->height;
}

static inline size_t frame_row_bytes(const struct frame_format *format, int plane) {
    return (size_t)frame_plane_width(format, plane) * (size_t)format->sample_bytes;
}

/* Where a plane begins. That of plane number `planes` is the frame's size. */
static inline size_t frame_plane_offset(const struct frame_format *format, int plane) {
    size_t bytes = 0;
    for (int i = 0; i < plane; i++)
        bytes += frame_row_bytes(format, i) * (size_t)frame_plane_height(format, i);
    return bytes;
}

static inline size_t frame_bytes(const struct frame_format *format) {
    return frame_plane_offset(format, format->planes > 1 ? format->planes : 1);
}
