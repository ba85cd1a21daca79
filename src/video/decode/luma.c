#include "video/decode/luma.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

/* libswscale's vector code writes whole registers. */
enum { ROW_ALIGNMENT = 64 };

static bool has_luma(const AVPixFmtDescriptor *format) {
    const uint64_t other = AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                           AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_BAYER;
    return !(format->flags & other) && !av_strstart(format->name, "xyz", NULL) && format->comp[0].depth <= 16;
}

static void copy_top_bits(const AVFrame *frame, const AVPixFmtDescriptor *format, int y,
                          uint8_t *restrict out) {
    const AVComponentDescriptor *luma = &format->comp[0];
    const int width = frame->width;
    const int excess = luma->depth - 8;
    if (luma->step == 2 && excess > 0 && !(format->flags & AV_PIX_FMT_FLAG_BE)) {
        const uint8_t *row = frame->data[luma->plane] + (ptrdiff_t)y * frame->linesize[luma->plane];
        const int shift = luma->shift + excess;
        for (ptrdiff_t x = 0; x < width; x++)
            out[x] = (uint8_t)(AV_RL16(row + 2 * x) >> shift);
        return;
    }
    uint16_t samples[PLANE_MAX_SIDE];
    av_read_image_line(samples, (const uint8_t **)frame->data, frame->linesize, format, 0, y, 0, width, 0);
    for (int x = 0; x < width; x++)
        out[x] = (uint8_t)(samples[x] >> excess);
}

static int convert_to_gray(struct luma_converter *self, const AVFrame *frame, int stride,
                           struct error *error) {
    self->scaler = sws_getCachedContext(self->scaler, frame->width, frame->height, frame->format,
                                        frame->width, frame->height, AV_PIX_FMT_GRAY8,
                                        SWS_POINT | SWS_BITEXACT | SWS_ACCURATE_RND, NULL, NULL, NULL);
    if (!self->scaler || sws_scale(self->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                                   frame->height, (uint8_t *[4]){self->pixels}, (int[4]){stride}) < 0)
        return FAIL(error, ENOTSUP, "cannot convert its pixel format, %s",
                    av_get_pix_fmt_name(frame->format));
    return 0;
}

int luma_extract(struct luma_converter *converter, const AVFrame *frame, struct plane *luma,
                 struct error *error) {
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor *first = &format->comp[0];
    if (has_luma(format) && first->depth == 8 && first->step == 1) {
        *luma = (struct plane){frame->data[first->plane], frame->linesize[first->plane], frame->width,
                               frame->height};
        return 0;
    }
    size_t stride = align_up((size_t)frame->width, ROW_ALIGNMENT);
    av_fast_malloc(&converter->pixels, &converter->capacity, stride * (size_t)(frame->height + 1));
    if (!converter->pixels)
        return FAIL_NO_MEMORY(error);
    *luma = (struct plane){converter->pixels, (ptrdiff_t)stride, frame->width, frame->height};
    if (!has_luma(format))
        return convert_to_gray(converter, frame, (int)stride, error);
    for (int y = 0; y < frame->height; y++)
        copy_top_bits(frame, format, y, converter->pixels + (size_t)y * stride);
    return 0;
}

void luma_converter_free(struct luma_converter *converter) {
    sws_freeContext(converter->scaler);
    av_free(converter->pixels);
}
