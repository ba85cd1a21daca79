#include "pipeline/frame.h"

#include "motion/field_planes.h"

#include <stdlib.h>
#include <string.h>

struct frame *frame_create(void) {
    return calloc(1, sizeof(struct frame));
}

static void release_memory(struct frame *self) {
    picture_destroy(self->picture);
    self->picture = NULL;
    field_planes_free(&self->job.result);
}

static int resize(struct frame *self, struct backend *backend, const struct search_options *options,
                  int width, int height, struct error *error) {
    release_memory(self);
    self->job.options = *options;
    int status =
        field_planes_alloc(&self->job.result, blocks_in(width, height, options->block), options, error);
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
    int block = frame->job.options.block;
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
        .width = frame->width,
        .height = frame->height,
        .rotation = frame->stamp.rotation,
        .block = block,
        .cols = divide_up(frame->width, block),
        .rows = divide_up(frame->height, block),
        .cut = frame->facts.cut,
        .camera = frame->facts.camera,
        .planes = frame->job.result,
        .objects = {frame->facts.objects, frame->facts.object_count, frame->settings->zone_names,
                    frame->settings->zone_names_size},
        .lists_objects = frame->settings->scene.objects,
        .segment = frame->segment,
        .clock = frame->stamp.clock,
        .ref_clock = frame->reference->stamp.clock,
    };
}

void frame_destroy(struct frame *frame) {
    if (!frame)
        return;
    release_memory(frame);
    analysis_settings_assign(&frame->settings, NULL);
    free(frame);
}
