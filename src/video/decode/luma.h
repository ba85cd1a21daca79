/* The 8-bit luma of a frame in any pixel format. One thread. */
#pragma once

#include "base/error.h"
#include "base/plane.h"

#include <libavutil/frame.h>

/* Starts zeroed. */
struct luma_converter {
    struct SwsContext *scaler;
    uint8_t *pixels;
    unsigned capacity;
};

/* `luma` points into the frame or the converter, and lasts until either is next used. */
int luma_extract(struct luma_converter *converter, const AVFrame *frame, struct plane *luma,
                 struct error *error);

void luma_converter_free(struct luma_converter *converter);
