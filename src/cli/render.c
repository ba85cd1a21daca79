/* The reader keeps each decoded frame in colour until its field has come through the pipeline. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/overwrite.h"
#include "cli/render/canvas.h"
#include "cli/render/overlay.h"
#include "cli/render/video_writer.h"
#include "video/ffmpeg_log.h"
#include "video/source.h"

#include <libavutil/avstring.h>
#include <pthread.h>

struct kept_frame {
    AVFrame *picture;
    uint64_t number;
    double clock;
    int rotation;
    STAILQ_ENTRY(kept_frame) link;
};

struct render {
    struct local_run run; /* first, so that it leads back here */
    const char *path;
    bool still, wheel;
    long long first; /* the frame to start from */
    struct canvas canvas;
    struct video_writer writer;
    struct field field; /* on the canvas; its planes and objects are gone */
    struct line_totals totals;
    long long written;
    double first_clock;

    pthread_mutex_t lock;
    STAILQ_HEAD(, kept_frame) kept;
};

static void release(struct kept_frame *frame) {
    if (frame)
        av_frame_free(&frame->picture);
    free(frame);
}

static int keep_frame(void *run, uint64_t number, double clock, const struct source_frame *source) {
    struct render *self = run;
    if (number < (uint64_t)self->first)
        return 0;
    struct kept_frame *frame = malloc(sizeof *frame);
    if (frame)
        *frame = (struct kept_frame){picture_copy(source->picture), number, clock, source->rotation, {0}};
    if (!frame || !frame->picture) {
        release(frame);
        return -ENOMEM;
    }
    frame->picture->sample_aspect_ratio = av_d2q(source->pixel_aspect, UINT16_MAX);
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(&self->kept, frame, link);
    pthread_mutex_unlock(&self->lock);
    return 0;
}

/* The oldest, if its number is at most that. */
static struct kept_frame *take_frame(struct render *self, uint64_t number) {
    pthread_mutex_lock(&self->lock);
    struct kept_frame *frame = STAILQ_FIRST(&self->kept);
    if (frame && frame->number <= number)
        STAILQ_REMOVE_HEAD(&self->kept, link);
    else
        frame = NULL;
    pthread_mutex_unlock(&self->lock);
    return frame;
}

static int report(const struct render *self, int status, const struct error *error) {
    if (status < 0)
        log_error("%s: %s", self->path, error->text);
    return status;
}

static int write_png(const struct render *self, struct error *error) {
    return cairo_surface_write_to_png(self->canvas.surface, self->path) == CAIRO_STATUS_SUCCESS
               ? 0
               : FAIL(error, EIO, "cannot write it: %s", strerror(errno));
}

/* Adds the zones, and what goes on in them if there is a stream to ask. */
static int finish_picture(struct render *self, const struct stream *stream) {
    const struct scene_options *scene = &self->run.spec.options.scene;
    for (int i = 0; i < scene->mask_count; i++)
        overlay_mask(self->canvas.pen, &scene->masks[i], &self->field);
    for (int i = 0; i < zones_in_force(scene); i++)
        overlay_zone(self->canvas.pen, &scene->zones[i].polygon,
                     stream ? stream_active_event(stream, i) : NULL, &self->field);
    for (int i = 0; i < scene->line_count; i++)
        overlay_line(self->canvas.pen, &scene->lines[i], &self->totals.lines[i], &self->field);
    if (self->field.cut || self->field.suspect)
        overlay_notice(self->canvas.pen, self->field.cut ? "cut" : "suspect", &self->field);
    if (!self->written++)
        self->first_clock = self->field.clock;
    self->run.complete = self->still;
    struct error error;
    return report(self,
                  self->still
                      ? write_png(self, &error)
                      : video_writer_put(&self->writer, self->canvas.surface, self->canvas.pixel_aspect,
                                         self->field.clock - self->first_clock, &error),
                  &error);
}

/* Writes the frames before that one, which have no field, and leaves that one on the canvas. */
static int advance_to(struct render *self, uint64_t number) {
    int status = 0;
    for (struct kept_frame *frame = NULL;
         status == 0 && !self->run.complete && (frame = take_frame(self, number));) {
        struct error error;
        self->field = (struct field){
            .width = frame->picture->width, .height = frame->picture->height, .clock = frame->clock};
        status = report(self, canvas_lay(&self->canvas, frame->picture, frame->rotation, &error), &error);
        if (status == 0 && frame->number < number)
            status = finish_picture(self, NULL);
        release(frame);
    }
    return status;
}

static int draw_field(struct local_run *run, const struct field *field) {
    struct render *self = (struct render *)run;
    int status = advance_to(self, field->frame);
    self->field = *field;
    if (status == 0 && !run->complete && field->frame >= (uint64_t)self->first) {
        (self->wheel ? overlay_wheel : overlay_arrows)(self->canvas.pen, field);
        if (field->lists_objects)
            overlay_objects(self->canvas.pen, field);
    }
    return status;
}

static int after_field(struct local_run *run, const struct stream *stream) {
    struct render *self = (struct render *)run;
    self->totals = *stream_line_totals(stream);
    return run->complete || self->field.frame < (uint64_t)self->first ? 0 : finish_picture(self, stream);
}

static int prepare(struct render *self, const char *style, const char *frame, struct error *error) {
    if (!self->path)
        return FAIL(error, EINVAL, "expected -o OUTPUT");
    if (overwrite_check(self->run.spec.url, self->path, error) < 0)
        return -EINVAL;
    if (av_strcasecmp(style, "arrows") && av_strcasecmp(style, "wheel"))
        return FAIL(error, EINVAL, "style must be arrows|wheel, not '%.*s'", text_quotable(style), style);
    self->wheel = !av_strcasecmp(style, "wheel");
    self->still = av_match_ext(self->path, "png");
    self->canvas.square_pixels = self->still;
    char *end = "";
    self->first = frame ? strtoll(frame, &end, 10) : self->still ? self->run.spec.options.distance : 0;
    if (*end || end == frame || self->first < 0)
        return FAIL(error, EINVAL, "frame must be a whole number from 0, not '%.*s'", text_quotable(frame),
                    frame);
    if (!self->still && video_writer_prepare(&self->writer, self->path, error) < 0)
        return FAIL(error, EINVAL, "%s: %s", self->path, error->text);
    return 0;
}

static int render(struct render *self) {
    ffmpeg_log_listen(NULL); /* or the encoder would chatter */
    int exit_status = local_run(&self->run);
    if (exit_status == EXIT_SUCCESS && advance_to(self, UINT64_MAX) < 0)
        exit_status = EXIT_FAILURE;
    if (exit_status == EXIT_SUCCESS && !self->written) {
        log_error("nothing was written, as the video stops before frame %lld", self->first);
        exit_status = EXIT_FAILURE;
    }
    for (struct kept_frame *frame = NULL; (frame = take_frame(self, UINT64_MAX));)
        release(frame);
    canvas_free(&self->canvas);
    return exit_status;
}

int command_render(int argc, char **argv) {
    const char *backend = "auto";
    const char *style = "arrows";
    const char *frame = NULL;
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.reconnect = false;
    struct render self = {
        .run = {.on_field = draw_field,
                .after_field = after_field,
                .on_picture = keep_frame,
                .interruptible = true},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .kept = STAILQ_HEAD_INITIALIZER(self.kept),
    };
    struct command_line line = {
        .command = "mvec render",
        .operands = "INPUT -o OUTPUT",
        .about = "Draws the motion, zones, lines and events over a video, and with --objects the objects.\n"
                 "Needs no daemon. Ctrl-C ends the file.",
        .min_operands = 1,
        .max_operands = 1,
        .flags =
            (const struct flag[]){
                {"output", "FILE", "a video (.mp4, .mov, .mkv, .webm), or a .png of one frame", &self.path},
                {"style", "arrows|wheel", "how vectors are shown (arrows)", &style},
                {"frame", "N", "the frame for a .png (1), or the first of a video (0)", &frame},
                BACKEND_FLAG(&backend),
                {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    options.input.decoder = DECODER_SOFTWARE; /* NVDEC's frames never visit the host */
    struct error error;
    int exit_status =
        local_run_prepare(&self.run, &line, backend, &error) < 0 || prepare(&self, style, frame, &error) < 0
            ? flags_refuse(line.command, error.text)
            : render(&self);
    return report(&self, video_writer_close(&self.writer, &error), &error) < 0 ? EXIT_FAILURE : exit_status;
}
