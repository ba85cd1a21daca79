#include "cli/render/snapshot_overlay.h"

#include "cli/render/canvas.h"
#include "cli/render/overlay.h"
#include "video/ffmpeg_log.h"
#include "wire/json_members.h"

#include <stdio.h>

static cairo_status_t read_png(void *source, unsigned char *out, unsigned size) {
    return fread(out, 1, size, source) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_READ_ERROR;
}

/* It refers to the surface's pixels. */
static AVFrame frame_of(cairo_surface_t *surface) {
    cairo_surface_flush(surface);
    return (AVFrame){.data = {cairo_image_surface_get_data(surface)},
                     .linesize = {cairo_image_surface_get_stride(surface)},
                     .width = cairo_image_surface_get_width(surface),
                     .height = cairo_image_surface_get_height(surface),
                     .format = AV_PIX_FMT_0RGB32,
                     .color_range = AVCOL_RANGE_JPEG};
}

static int lay_picture(struct canvas *canvas, const mvec_picture *picture, struct error *error) {
    FILE *source = fmemopen((void *)picture->data, picture->size, "r");
    if (!source)
        return FAIL_NO_MEMORY(error);
    cairo_surface_t *decoded = cairo_image_surface_create_from_png_stream(read_png, source);
    fclose(source);
    AVFrame frame = frame_of(decoded);
    frame.sample_aspect_ratio = av_d2q(picture->pixel_aspect, UINT16_MAX);
    const int status = cairo_surface_status(decoded) == CAIRO_STATUS_SUCCESS
                           ? canvas_lay(canvas, &frame, picture->rotation, error)
                           : FAIL(error, EIO, "cannot read the picture: %s",
                                  cairo_status_to_string(cairo_surface_status(decoded)));
    cairo_surface_destroy(decoded);
    return status;
}

static struct polygon polygon_of(const char *name, const json_t *shape) {
    const json_t *corners = json_object_get(shape, "corners");
    struct polygon polygon = {.count = min_int((int)json_array_size(corners), MAX_CORNERS)};
    snprintf(polygon.name, sizeof polygon.name, "%s", name);
    for (size_t i = 0; i < (size_t)polygon.count; i++)
        for (size_t axis = 0; axis < 2; axis++)
            polygon.corners[i][axis] = (uint16_t)lround(
                POLYGON_UNIT * json_number_value(json_array_get(json_array_get(corners, i), axis)));
    return polygon;
}

static void draw_shapes(cairo_t *pen, json_t *stream, const struct field *field) {
    const json_t *options = json_object_get(stream, "options");
    const char *name = NULL;
    const json_t *shape = NULL;
    json_object_foreach(json_object_get(options, "mask"), name, shape) {
        const struct polygon mask = polygon_of(name, shape);
        overlay_mask(pen, &mask, field);
    }
    json_object_foreach(json_object_get(options, "zone"), name, shape) {
        const struct polygon zone = polygon_of(name, shape);
        overlay_zone(pen, &zone, NULL, field);
    }
    json_object_foreach(json_object_get(options, "line"), name, shape) {
        const struct polygon line = polygon_of(name, shape);
        const json_t *counts = json_object_get(json_object_get(stream, "lines"), name);
        const struct line_total total = {
            .crossings = {
                [SIDE_LEFT] = member_number(counts, "left"), [SIDE_RIGHT] = member_number(counts, "right")}};
        overlay_line(pen, &line, &total, field);
    }
}

static void draw_motion(cairo_t *pen, const mvec_field *given, const struct overlay_choice *chosen) {
    struct field field = {.width = given->width,
                          .height = given->height,
                          .block = given->block,
                          .cols = given->cols,
                          .rows = given->rows,
                          .planes.vectors = (struct vector *)mvec_field_vectors(given)};
    field.objects.list = (const struct field_object *)mvec_field_objects(given, &field.objects.count);
    if (chosen->arrows)
        overlay_arrows(pen, &field);
    if (chosen->objects)
        overlay_objects(pen, &field);
}

int snapshot_overlay(const struct motion_picture *taken, json_t *stream, const struct overlay_choice *chosen,
                     enum picture_format format, AVPacket *file, struct error *error) {
    const mvec_picture *picture = mvec_message_picture(taken->picture);
    struct canvas canvas = {.square_pixels = true};
    ffmpeg_log_listen(NULL); /* or the encoder would chatter */
    int status = lay_picture(&canvas, picture, error);
    if (status == 0) {
        if (taken->field)
            draw_motion(canvas.pen, mvec_message_field(taken->field), chosen);
        if (chosen->zones)
            draw_shapes(canvas.pen, stream,
                        &(struct field){.width = picture->width, .height = picture->height});
        const AVFrame drawn = frame_of(canvas.surface);
        status = picture_encode(&drawn, format, 0, file, error);
    }
    canvas_free(&canvas);
    return status;
}
