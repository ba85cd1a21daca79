/* Decodes here, and has the daemon filter each frame. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output/progress.h"
#include "cli/output/y4m_writer.h"
#include "cli/overwrite.h"
#include "pipeline/streams/stream_spec.h"
#include "video/ffmpeg_log.h"
#include "video/reader.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
#include <math.h>
#include <unistd.h>

struct denoise {
    const char *socket, *path;
    struct stream_spec spec;
    mvec_denoiser_options options;
    struct reader *reader;
    mvec_client *client;
    mvec_denoiser *denoiser;
    struct y4m_writer writer;
    struct SwsContext *converter;
    AVFrame *converted; /* it has the first frame's size, in the format that is filtered */
    uint64_t written;
    double frame_rate, first_pts;
    bool has_lost_daemon, has_drifted;
};

static int about(const char *name, int status, struct error *error) {
    return status < 0 ? FAIL(error, -status, "%s: %s", name, error->text) : status;
}

static int about_output(const struct denoise *self, int status, struct error *error) {
    return about(url_is_stdin(self->path) ? "standard output" : self->path, status, error);
}

/* The formats of JPEG differ only in their range, which the output states. */
static enum AVPixelFormat without_range(enum AVPixelFormat format) {
    char name[32];
    const char *rest = NULL;
    if (!av_strstart(av_get_pix_fmt_name(format), "yuvj", &rest))
        return format;
    snprintf(name, sizeof name, "yuv%s", rest);
    return av_get_pix_fmt(name);
}

static enum AVPixelFormat choose_format(enum AVPixelFormat source, bool is_sideways) {
    static const enum AVPixelFormat formats[2][4] = {
        {AV_PIX_FMT_GRAY8, AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV444P},
        {AV_PIX_FMT_GRAY10LE, AV_PIX_FMT_YUV420P10LE, AV_PIX_FMT_YUV422P10LE, AV_PIX_FMT_YUV444P10LE}};
    const AVPixFmtDescriptor *given = av_pix_fmt_desc_get(source);
    const bool is_grey = given->nb_components < 3 && !(given->flags & AV_PIX_FMT_FLAG_PAL);
    const int chroma = is_grey                 ? 0
                       : !given->log2_chroma_w ? 3
                       : given->log2_chroma_h  ? 1
                       : is_sideways           ? 3
                                               : 2;
    return formats[given->comp[0].depth > 8][chroma];
}

/* The output comes last, so that a mistake does not cost a file that was there. */
static int begin(struct denoise *self, const struct source_frame *first, struct error *error) {
    const AVFrame *picture = first->picture;
    const enum AVPixelFormat source = without_range(picture->format),
                             format = choose_format(source, first->rotation % 180);
    const char *name = av_get_pix_fmt_name(format);
    if (!(self->converted = av_frame_alloc()))
        return FAIL_NO_MEMORY(error);
    self->converted->width = picture->width;
    self->converted->height = picture->height;
    self->converted->format = format;
    self->options.is_live = self->reader->facts.live;
    if (mvec_connect_or_start(self->socket, &self->client) < 0 ||
        mvec_denoiser_open(self->client, picture->width, picture->height, name, &self->options,
                           &self->denoiser) < 0)
        return FAIL(error, EIO, "%s", mvec_error());
    frame_format_parse(name, picture->width, picture->height, &self->writer.format, error);
    self->writer.rotation = first->rotation % 90 ? 0 : first->rotation;
    if (!(self->writer.file = url_is_stdin(self->path) ? stdout : fopen(self->path, "wb")))
        return FAIL(error, EIO, "%s: cannot write it: %s", self->path, strerror(errno));
    self->frame_rate = isnan(self->reader->facts.frame_rate) ? 25 : self->reader->facts.frame_rate;
    self->first_pts = first->pts;
    const bool is_rgb = av_pix_fmt_desc_get(source)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
    const bool is_full_range =
        !is_rgb && (picture->color_range == AVCOL_RANGE_JPEG || source != picture->format);
    return about_output(self,
                        y4m_write_header(&self->writer, picture, is_full_range,
                                         av_d2q(self->frame_rate, 1001000),
                                         av_d2q(first->pixel_aspect, UINT16_MAX), error),
                        error);
}

/* Y4M has one size, so frames of another are scaled to the first's. */
static int send_frame(struct denoise *self, const AVFrame *picture, struct error *error) {
    AVFrame *converted = self->converted;
    const enum AVPixelFormat source = without_range(picture->format);
    if (source != converted->format || picture->width != converted->width ||
        picture->height != converted->height) {
        self->converter = sws_getCachedContext(
            self->converter, picture->width, picture->height, source, converted->width, converted->height,
            converted->format, SWS_BICUBIC | SWS_ACCURATE_RND | SWS_BITEXACT, NULL, NULL, NULL);
        if (!self->converter || (!converted->data[0] && av_frame_get_buffer(converted, 0) < 0) ||
            sws_scale(self->converter, (const uint8_t *const *)picture->data, picture->linesize, 0,
                      picture->height, converted->data, converted->linesize) < 0)
            return FAIL(error, ENOTSUP, "%s: cannot convert its pixel format, %s", self->spec.shown_url,
                        av_get_pix_fmt_name(source));
        picture = converted;
    }
    const ptrdiff_t strides[] = {picture->linesize[0], picture->linesize[1], picture->linesize[2]};
    return mvec_denoiser_send(self->denoiser, (const uint8_t *const *)picture->data, strides);
}

static int write_ready(struct denoise *self, struct error *error) {
    const uint8_t *frame = NULL;
    for (int result = 0; (result = mvec_denoiser_receive(self->denoiser, &frame)) > 0; self->written++) {
        if (result == MVEC_UNFILTERED && !self->has_lost_daemon)
            log_error("frames from %llu on are not filtered: %s", (unsigned long long)self->written,
                      mvec_error());
        self->has_lost_daemon |= result == MVEC_UNFILTERED;
        if (y4m_write_frame(&self->writer, frame, error) < 0)
            return about_output(self, -EIO, error);
    }
    return 0;
}

/* Y4M has no timestamps, so sound that is added again would not fit. */
static void warn_of_drift(struct denoise *self, const char *name, double pts, uint64_t number) {
    const double drift = pts - self->first_pts - (double)number / self->frame_rate;
    if (self->has_drifted || !(fabs(drift) > 0.1 + 1 / self->frame_rate))
        return;
    self->has_drifted = true;
    log_warning("%s: its frame rate varies and Y4M's cannot, so frame %llu comes %.1f s too %s; FFmpeg's "
                "filter fps evens the rate first",
                name, (unsigned long long)number, fabs(drift), drift > 0 ? "early" : "late");
}

/* If the input fails, the frames before that are still written. */
static int filter_all(struct denoise *self, struct error *error) {
    const char *name = url_is_stdin(self->spec.url) ? "standard input" : self->spec.shown_url;
    struct reader *reader = self->reader;
    struct progress progress = progress_start(url_is_stdin(self->path));
    struct source_frame frame;
    struct error input_error;
    int status = 0, input_status = reader->ops->open(reader, &input_error);
    bool is_damaged = false;
    uint64_t count = 0;
    while (status == 0 && input_status >= 0 &&
           (input_status = reader->ops->read(reader, &frame, &input_error)) > 0) {
        if ((frame.suspect || frame.skipped) && !is_damaged)
            log_warning("%s: some of the video is damaged or missing; filtering what there is", name);
        is_damaged |= frame.suspect || frame.skipped;
        status = self->denoiser ? 0 : begin(self, &frame, error);
        if (status == 0 && (status = send_frame(self, frame.picture, error)) == 0) {
            warn_of_drift(self, name, frame.pts, count++);
            status = write_ready(self, error);
        }
        progress_update(&progress, self->written, frame.progress);
    }
    reader->ops->close(reader, input_status);
    if (status == 0 && self->denoiser && mvec_denoiser_send(self->denoiser, NULL, NULL) == 0)
        status = write_ready(self, error);
    progress_finish(&progress, self->written);
    return status == 0 && input_status < 0 ? FAIL(error, EIO, "%s: %s", name, input_error.text) : status;
}

static int run(struct denoise *self) {
    const struct log_subject subject = {NULL,
                                        {self->spec.url, self->spec.shown_url, &self->spec.options.input}};
    struct error error, closing;
    ffmpeg_log_set_subject(&subject);
    self->reader = reader_create_local(
        &(struct reader_config){.url = self->spec.url, .input = &self->spec.options.input});
    int status = self->reader ? filter_all(self, &error) : FAIL_NO_MEMORY(&error);
    if (y4m_close(&self->writer, &closing) < 0 && status == 0)
        status = FAIL(&error, EIO, "%s: %s", self->path, closing.text);
    if (status < 0)
        log_error("%s", error.text);
    if (self->reader) {
        self->reader->ops->finish(self->reader);
        self->reader->ops->destroy(self->reader);
    }
    ffmpeg_log_set_subject(NULL);
    mvec_denoiser_close(self->denoiser);
    mvec_close(self->client);
    sws_freeContext(self->converter);
    av_frame_free(&self->converted);
    return status < 0 || self->has_lost_daemon ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int read_flags(struct denoise *self, const char *input, const char *strength, const char *references,
                      struct error *error) {
    char *end = NULL;
    if (!self->path)
        return FAIL(error, EINVAL, "expected -o OUTPUT.y4m");
    const AVOutputFormat *promised =
        url_is_stdin(self->path) ? NULL : av_guess_format(NULL, self->path, NULL);
    if (promised && !av_match_ext(self->path, "y4m"))
        return FAIL(error, EINVAL,
                    "%s: the output is Y4M; name it .y4m, or give -o - and pipe it to an encoder",
                    self->path);
    if (url_is_stdin(self->path) && isatty(STDOUT_FILENO))
        return FAIL(error, EINVAL, "standard output is a terminal; pipe it to an encoder");
    self->options.filter.strength = strtod(strength, &end);
    if (*end || !(self->options.filter.strength >= 0.1 && self->options.filter.strength <= 4))
        return FAIL(error, EINVAL, "strength must be a number from 0.1 to 4, not '%.*s'",
                    text_quotable(strength), strength);
    const long count = strtol(references, &end, 10);
    if (*end || count < 1 || count > 8)
        return FAIL(error, EINVAL, "references must be a whole number from 1 to 8, not '%.*s'",
                    text_quotable(references), references);
    self->options.references = (int)count;
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.decoder = DECODER_SOFTWARE;
    const int status = stream_spec_make(&self->spec, input, &options, error);
    return status < 0 || url_is_stdin(self->path) ? status : overwrite_check(input, self->path, error);
}

int command_denoise(int argc, char **argv) {
    const char *strength = "1", *references = "2", *causal = NULL, *no_motion = NULL;
    static struct denoise self;
    struct command_line line = {
        .command = "mvec denoise",
        .operands = "INPUT -o OUTPUT.y4m",
        .about = "Removes a video's noise by filtering it along its motion, for any encoder to read.\n"
                 "Either file may be -, for standard input or output. It starts a daemon if none is running.",
        .min_operands = 1,
        .max_operands = 1,
        .flags =
            (const struct flag[]){
                {"output", "FILE", "where the Y4M goes", &self.path},
                {"strength", "N", "a factor on the noise that it measures, from 0.1 to 4 (1)", &strength},
                {"references", "N", "frames on each side to filter with, from 1 to 8 (2)", &references},
                {"causal", NULL, "use twice as many earlier frames and no later ones, for no delay", &causal},
                {"no-motion", NULL, "filter along zero vectors, as a control in measurements", &no_motion},
                SOCKET_FLAG(&self.socket),
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    self.options =
        (mvec_denoiser_options){.is_causal = causal != NULL, .filter.ignores_motion = no_motion != NULL};
    struct error error;
    return read_flags(&self, line.words[0], strength, references, &error) < 0
               ? flags_refuse(line.command, error.text)
               : run(&self);
}
