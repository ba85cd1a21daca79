#include "video/input/container.h"

#include "base/clock.h"
#include "video/input/file/pipe_reader.h"
#include "video/input/webcams.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

/* How often FFmpeg asks whether to give up. */
static const double poll_seconds = 0.1;
/* Enough to say TEARDOWN, so that a camera stops sending. */
static const double farewell_seconds = 0.2;

/* A playlist is silent until its next segment is ready, so it gets this much more than the time-out. */
static const double segment_seconds = 15;

bool container_is_cancelled(const struct container *container) {
    return atomic_load(container->cancelled) || atomic_load(&container->interrupted);
}

bool container_timed_out(const struct container *container) {
    return (container->access.network || container->access.device) && clock_monotonic() > container->deadline;
}

bool container_should_stop(const struct container *container) {
    return container_timed_out(container) || container->log.bad_certificate ||
           (!container->closing && container_is_cancelled(container));
}

static int should_interrupt(void *self) {
    return container_should_stop(self);
}

void container_begin(struct container *container, double patience) {
    container->patience = patience;
    container->deadline = clock_monotonic() + patience - fmin(poll_seconds, patience / 10);
    container->log.last_error[0] = '\0';
    ffmpeg_log_listen(&container->log);
}

static double timeout_of(const struct container *self) {
    return (double)self->input->timeout / DECIMAL_UNIT;
}

double container_read_patience(const struct container *container) {
    return timeout_of(container) + (container->playlist ? segment_seconds : 0);
}

double container_answer_patience(const struct container *container) {
    return timeout_of(container) * history_answer_patience(container->history);
}

double container_wake_patience(const struct container *container) {
    const bool *allowed = container->access.rtsp_settings.allowed;
    if (container->playlist || !container->access.network || container->access.datagrams)
        return container_read_patience(container);
    return timeout_of(container) *
           history_wake_patience(container->history, allowed[CARRIER_TCP] && allowed[CARRIER_UDP]);
}

void container_note_answer(struct container *container) {
    if (container->history->attempt.answered)
        return;
    history_note_answer(container->history,
                        (clock_monotonic() - container->opened_at) / timeout_of(container));
    container_begin(container, container_wake_patience(container));
}

/* FFmpeg opens the first image, to tell what they all are. */
static int prepare_sequence(struct container *self, const char *pattern, struct error *error) {
    AVDictionary **options = &self->access.options;
    /* Where the user has options for FFmpeg's own reader, that is used. It finds no glob behind "file:". */
    if (av_filename_number_test(pattern) &&
        (av_dict_get(*options, "start_number", NULL, 0) || av_dict_get(*options, "loop", NULL, 0)))
        return 0;
    int status = sequence_find(&self->sequence, pattern, error);
    if (status < 0)
        return status;
    av_free(self->access.name);
    self->access.name = av_asprintf("file:%s", self->sequence.paths[0]);
    return self->access.name && av_dict_set(options, "pattern_type", "none", 0) >= 0 ? 0
                                                                                     : FAIL_NO_MEMORY(error);
}

static int prepare_absent(struct container *self, const char *path, int code, struct error *error) {
    int status = code == ENOENT && sequence_is_pattern(path) ? prepare_sequence(self, path, error)
                                                             : FAIL(error, ENOENT, "%s", strerror(code));
    if (status == -ENOENT && url_find_mistyped(path))
        error_format(error, "%s; if it is a URL, it must begin like rtsp://", strerror(code));
    return status;
}

/* Such a file is rewritten, and FFmpeg opens what it lists. */
static bool is_list(const char *name) {
    enum { SIGNATURE_BYTES = 4096 };
    AVIOContext *file = NULL;
    const AVInputFormat *kind = NULL;
    if (avio_open(&file, name, AVIO_FLAG_READ) >= 0)
        av_probe_input_buffer2(file, &kind, name, NULL, 0, SIGNATURE_BYTES);
    avio_closep(&file);
    return kind && av_match_name(kind->name, "hls,dash,concat");
}

static int prepare_file(struct container *self, const char *url, struct error *error) {
    const char *path = url_is_stdin(url) ? NULL : url_local_path(url);
    struct stat file = {0};
    if ((path ? stat(path, &file) : fstat(STDIN_FILENO, &file)) < 0 && path)
        return prepare_absent(self, path, errno, error);
    if (S_ISDIR(file.st_mode))
        return FAIL(error, EISDIR, "it is a directory");
    if (path && S_ISREG(file.st_mode) && is_list(self->access.name))
        return 0;
    if (S_ISREG(file.st_mode)) {
        self->recording = path ? path : "/dev/stdin";
        self->followed = self->input->follow;
        self->size = file.st_size;
    }
    if (path && self->recording && !self->followed)
        return file.st_size ? 0 : FAIL(error, ENODATA, "the file is empty");
    int status = pipe_reader_open(path, self->followed ? container_read_patience(self) : 0, self->cancelled,
                                  &self->pipe, error);
    self->history->is_named_pipe = status == 0 && pipe_reader_is_named(self->pipe);
    history_free(self->history);
    self->format->pb = self->pipe;
    return status;
}

static int prepare_device(struct container *self, const AVInputFormat **kind, struct error *error) {
    self->format->flags |= AVFMT_FLAG_NONBLOCK; /* or a read could not be interrupted */
    const int status = webcams_load(error);
    if (status < 0)
        return status;
    *kind = av_find_input_format("v4l2");
    return *kind ? 0 : FAIL(error, EPERM, "this FFmpeg was built without V4L2");
}

static void note_answer(void *self) {
    container_note_answer(self);
}

static int prepare(struct container *self, const char *url, const AVInputFormat **kind, struct error *error) {
    int status = access_prepare(url, self->input, &self->access, error);
    if (status < 0)
        return status;
    if (!(self->format = avformat_alloc_context()))
        return FAIL_NO_MEMORY(error);
    self->format->interrupt_callback = self->client.stop;
    container_watch_listed(self);
    if (self->access.device)
        return prepare_device(self, kind, error);
    if (self->access.http)
        return container_prepare_http(self, kind, error);
    if (self->access.rtsp)
        return container_prepare_rtsp(self, url, error);
    if (self->access.datagrams)
        return container_prepare_datagrams(self, url, error);
    status = self->access.network ? 0 : prepare_file(self, url, error);
    if (status == 0 && self->sequence.count && !(*kind = av_find_input_format("image2")))
        return FAIL(error, EPERM, "this FFmpeg was built without images");
    return status;
}

static int check_images(const struct container *self, struct error *error) {
    if (self->sequence.count && self->format->streams[0]->codecpar->codec_id == AV_CODEC_ID_NONE)
        return FAIL(error, EIO, "a pattern must match images such as PNG or JPEG, and not %s",
                    av_basename(self->sequence.paths[0]));
    return 0;
}

static void note_open(struct container *self) {
    const struct input_attempt *attempt = &self->history->attempt;
    container_note_answer(self);
    if (!attempt->passed[STEP_CONNECTION])
        history_pass(self->history, STEP_CONNECTION, "");
    if (!attempt->passed[STEP_DESCRIPTION])
        history_pass(self->history, STEP_DESCRIPTION, self->format->iformat->name);
    self->history->attempt.step = STEP_KEYFRAME;
    self->is_open = true;
}

int container_open(struct container *container, const char *url, struct error *error) {
    container->client =
        (struct net_client){container->input, container->history, {should_interrupt, container}, note_answer};
    container->opened_at = clock_monotonic();
    container->history->attempt = (struct input_attempt){.step = STEP_CONNECTION};
    container_begin(container, container_answer_patience(container));
    const AVInputFormat *kind = NULL;
    int status = prepare(container, url, &kind, error);
    if (status < 0)
        return status;
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, container->access.options, 0);
    container->opening = true;
    if (code >= 0)
        code = container->rtp
                   ? rtp_reader_open_format(container->rtp, &container->format, &options)
                   : avformat_open_input(&container->format, container->access.name, kind, &options);
    container->opening = false;
    av_dict_free(&options);
    if (code >= 0) {
        note_open(container);
        return check_images(container, error);
    }
    if (container->pipe && !container->pipe->bytes_read && !container_is_cancelled(container))
        return FAIL(error, ENODATA, "the input is empty");
    return container_explain(container, code,
                             container->access.live ? "its answer is not video that FFmpeg can read"
                                                    : "not a video that FFmpeg can read, or truncated",
                             error);
}

void container_close(struct container *container) {
    container->closing = true;
    container_begin(container, farewell_seconds);
    avformat_close_input(&container->format);
    container_close_rtp(container);
    container_close_http(container);
    sequence_free(&container->sequence);
    if (container->pipe && container->history->is_named_pipe)
        container->history->pipe_descriptor = pipe_reader_hold_open(container->pipe);
    pipe_reader_close(container->pipe);
    access_free(&container->access);
    ffmpeg_log_listen(NULL);
}
