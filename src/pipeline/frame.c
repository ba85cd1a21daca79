#include "pipeline/frame.h"

#include "wire/message.h"

#include <stdlib.h>
#include <string.h>

struct frame *frame_create(void) {
    return calloc(1, sizeof(struct frame));
}

static void release_memory(struct frame *self) {
    picture_destroy(self->picture);
    self->picture = NULL;
    search_results_free(self->job.results);
}

static int resize(struct frame *self, struct backend *backend, const struct search_options *options,
                  int width, int height, struct error *error) {
    release_memory(self);
    self->job.options = *options;
    const size_t bytes = search_result_bytes(options, width, height);
    if (bytes > WIRE_MAX_PLANE_BYTES)
        return FAIL(error, EINVAL,
                    "at %dx%d, a motion field with block %d would take %zu MiB, and the limit is %d; use a "
                    "larger block",
                    width, height, options->block, bytes >> 20, WIRE_MAX_PLANE_BYTES >> 20);
    const int status = search_results_alloc(self->job.results, options, width, height, error);
    if (status < 0)
        return status;
    self->width = width;
    self->height = height;
    return picture_create(backend, width, height, &self->picture, error);
}

int frame_load(struct frame *frame, struct backend *backend, const struct luma *luma, struct error *error) {
    const struct plane *plane = &luma->plane;
    const struct search_options options =
        analysis_settings_search(frame->settings, plane->width, plane->height);
    if (!frame->picture || frame->width != plane->width || frame->height != plane->height ||
        memcmp(&frame->job.options, &options, sizeof options) != 0) {
        int status = resize(frame, backend, &options, plane->width, plane->height, error);
        if (status < 0)
            return status;
    }
    frame->job.current = frame->picture;
    return picture_begin_load(frame->picture, luma, error);
}

void frame_describe(const struct frame *frame, struct field *field) {
    *field = (struct field){
        .frame = frame->stamp.number,
        .ref = frame->reference->stamp.number,
        .dropped = frame->stamp.dropped,
        .pts = frame->stamp.pts,
        .ref_pts = frame->reference->stamp.pts,
        .time = frame->stamp.time,
        .capture_time = frame->stamp.capture_time,
        .decoded_time = frame->stamp.decoded_time,
        .suspect = frame->stamp.suspect || frame->reference->stamp.suspect,
        .rotation = frame->stamp.rotation,
        .cut = frame->facts.cut,
        .camera = frame->facts.camera,
        .objects = {frame->facts.objects, frame->facts.object_count, frame->settings->zone_names,
                    frame->settings->zone_names_size},
        .lists_objects = frame->settings->scene.objects,
        .segment = frame->segment,
        .clock = frame->stamp.clock,
        .ref_clock = frame->reference->stamp.clock,
    };
    search_result_describe(frame->job.results, &frame->job.options, 0, frame->width, frame->height, field);
}

void frame_describe_scene(const struct frame *frame, struct field *field) {
    const struct search_options *options = &frame->job.options;
    frame_describe(frame, field);
    search_result_describe(frame->job.results, options, search_field_count(options) - 1, frame->width,
                           frame->height, field);
}

void frame_destroy(struct frame *frame) {
    if (!frame)
        return;
    release_memory(frame);
    analysis_settings_assign(&frame->settings, NULL);
    free(frame);
}
