#include "cli/render/canvas.h"

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
#include <math.h>

static int convert(struct canvas *self, const AVFrame *frame, struct error *error) {
    if (!self->frame || cairo_image_surface_get_width(self->frame) != frame->width ||
        cairo_image_surface_get_height(self->frame) != frame->height) {
        cairo_surface_destroy(self->frame);
        /* libswscale writes in whole vectors, so the rows need more room than cairo would give them. */
        const int stride = 4 * FFALIGN(frame->width, 64);
        uint8_t *pixels = av_mallocz((size_t)stride * (size_t)(frame->height + 1));
        static const cairo_user_data_key_t owner;
        self->frame = cairo_image_surface_create_for_data(pixels, CAIRO_FORMAT_RGB24, frame->width,
                                                          frame->height, stride);
        if (!pixels ||
            cairo_surface_set_user_data(self->frame, &owner, pixels, av_free) != CAIRO_STATUS_SUCCESS) {
            av_free(pixels);
            return FAIL_NO_MEMORY(error);
        }
    }
    self->converter =
        sws_getCachedContext(self->converter, frame->width, frame->height, frame->format, frame->width,
                             frame->height, AV_PIX_FMT_RGB32, SWS_BILINEAR, NULL, NULL, NULL);
    if (!self->converter)
        return FAIL(error, EINVAL, "frames in the format %s cannot be drawn",
                    av_get_pix_fmt_name(frame->format));
    const int *coefficients = sws_getCoefficients((int)frame->colorspace);
    sws_setColorspaceDetails(self->converter, coefficients, frame->color_range == AVCOL_RANGE_JPEG,
                             coefficients, 1, 0, 1 << 16, 1 << 16);
    cairo_surface_flush(self->frame);
    sws_scale(self->converter, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height,
              (uint8_t *[4]){cairo_image_surface_get_data(self->frame)},
              (int[4]){cairo_image_surface_get_stride(self->frame)});
    cairo_surface_mark_dirty(self->frame);
    return 0;
}

static void create(struct canvas *self, int width, int height, AVRational aspect) {
    self->pixel_aspect = aspect;
    if (self->square_pixels) {
        width = (int)lround(width * fmax(av_q2d(aspect), 1));
        height = (int)lround(height / fmin(av_q2d(aspect), 1));
        self->pixel_aspect = (AVRational){1, 1};
    }
    self->surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    self->pen = cairo_create(self->surface);
}

int canvas_lay(struct canvas *canvas, const AVFrame *frame, int rotation, struct error *error) {
    const bool sideways = rotation % 180 == 90;
    const int width = sideways ? frame->height : frame->width;
    const int height = sideways ? frame->width : frame->height;
    const AVRational aspect = sideways ? av_inv_q(frame->sample_aspect_ratio) : frame->sample_aspect_ratio;
    if (!canvas->surface)
        create(canvas, width, height, aspect);
    int status = convert(canvas, frame, error);
    if (status < 0)
        return status;
    cairo_t *pen = canvas->pen;
    const double room[] = {cairo_image_surface_get_width(canvas->surface),
                           cairo_image_surface_get_height(canvas->surface)};
    const double stretch = av_q2d(av_div_q(aspect, canvas->pixel_aspect));
    const double scale = fmin(room[0] / (width * stretch), room[1] / height);
    cairo_identity_matrix(pen);
    cairo_set_source_rgb(pen, 0, 0, 0);
    cairo_paint(pen);
    cairo_translate(pen, room[0] / 2, room[1] / 2);
    cairo_scale(pen, scale * stretch, scale);
    cairo_rotate(pen, rotation * M_PI / 180);
    cairo_translate(pen, -frame->width / 2.0, -frame->height / 2.0);
    cairo_set_source_surface(pen, canvas->frame, 0, 0);
    cairo_paint(pen);
    return cairo_status(pen) == CAIRO_STATUS_SUCCESS
               ? 0
               : FAIL(error, ENOMEM, "cannot draw: %s", cairo_status_to_string(cairo_status(pen)));
}

void canvas_free(struct canvas *canvas) {
    cairo_destroy(canvas->pen);
    cairo_surface_destroy(canvas->surface);
    cairo_surface_destroy(canvas->frame);
    sws_freeContext(canvas->converter);
}
