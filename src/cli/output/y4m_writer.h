/* Writes frames as YUV4MPEG2, upright, as that format cannot say how to turn them. Errors give the cause
 * only. */
#pragma once

#include "base/frame_format.h"

#include <libavutil/frame.h>
#include <stdbool.h>
#include <stdio.h>

/* Fill in the first three members, and zero the rest. */
struct y4m_writer {
    FILE *file;
    struct frame_format format;
    int rotation; /* degrees clockwise; chroma must be alike in both directions if that is sideways */
    uint8_t *row;
};

/* The tags are those of `first`. */
int y4m_write_header(struct y4m_writer *writer, const AVFrame *first, bool is_full_range, AVRational rate,
                     AVRational aspect, struct error *error);
int y4m_write_frame(struct y4m_writer *writer, const uint8_t *frame, struct error *error);

/* Accepts one that has no file. */
int y4m_close(struct y4m_writer *writer, struct error *error);
