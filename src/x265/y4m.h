/* Reads YUV4MPEG2 of 8 or 10 bits. Functions that fail print why, and return -1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* In the order of HEVC's chroma_format_idc. */
enum chroma { CHROMA_NONE, CHROMA_420, CHROMA_422, CHROMA_444 };

struct video_format {
    int width, height;
    enum chroma chroma;
    int depth;
    int rate[2], aspect[2]; /* fractions; a pixel's aspect may be 0:0 */
    bool full_range;
};

struct y4m {
    FILE *file;
    const char *name;
    struct video_format format;
    long frames;
};

/* `path` may be "-". Close it after a failure too. */
int y4m_open(struct y4m *input, const char *path);

/* Returns 1 with the planes one after another in `frame`, or 0 at the end. */
int y4m_read(struct y4m *input, uint8_t *frame);

void y4m_close(struct y4m *input);

static inline int plane_count(const struct video_format *format) {
    return format->chroma == CHROMA_NONE ? 1 : 3;
}

static inline int plane_width(const struct video_format *format, int plane) {
    return plane && format->chroma != CHROMA_444 ? format->width / 2 : format->width;
}

static inline int plane_height(const struct video_format *format, int plane) {
    return plane && format->chroma == CHROMA_420 ? format->height / 2 : format->height;
}

static inline int row_bytes(const struct video_format *format, int plane) {
    return plane_width(format, plane) * (format->depth > 8 ? 2 : 1);
}

static inline size_t plane_bytes(const struct video_format *format, int plane) {
    return (size_t)row_bytes(format, plane) * (size_t)plane_height(format, plane);
}

static inline size_t frame_bytes(const struct video_format *format) {
    return plane_bytes(format, 0) + (size_t)(plane_count(format) - 1) * plane_bytes(format, 1);
}
