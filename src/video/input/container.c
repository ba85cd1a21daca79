#include "video/input/container.h"

#include "base/clock.h"
#include "video/input/file/pipe_reader.h"
#include "video/input/http/download.h"
#include "video/input/http/gaps.h"
#include "video/input/webcams.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

/* Less than all of the time-out, so that a camera which returns during a hung attempt is back within it. */
static const double connect_share = 0.8;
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

double container_read_patience(const struct container *container) {
    return (double)container->input->timeout / DECIMAL_UNIT + (container->playlist ? segment_seconds : 0);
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

static bool is_multipart(AVIOContext *http) {
    uint8_t *type = NULL;
    av_opt_get(http, "mime_type", AV_OPT_SEARCH_CHILDREN, &type);
    bool multipart = type && av_stristart((const char *)type, "multipart/", NULL);
    av_free(type);
    return multipart;
}

/* Probing such a stream would wait for a megabyte of it. */
static bool is_endless_jpeg(AVIOContext *http) {
    bool jpeg = avio_size(http) <= 0 && avio_rb16(http) == 0xffd8;
    avio_seek(http, 0, SEEK_SET); /* within the buffer */
    return jpeg;
}

int container_connect_http(struct container *container) {
    avio_closep(&container->http);
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, container->access.options, 0);
    if (code >= 0)
        code = avio_open2(&container->http, container->access.name, AVIO_FLAG_READ,
                          &(AVIOInterruptCB){should_interrupt, container}, &options);
    av_dict_free(&options);
    return code;
}

/* FFmpeg would go on sending the cookies of the first answer, as we made that connection. */
static void keep_cookies(struct container *self, AVIOContext *answer) {
    uint8_t *cookies = NULL;
    av_opt_get(answer, "cookies", AV_OPT_SEARCH_CHILDREN | AV_OPT_ALLOW_NULL, &cookies);
    if (cookies) {
        av_free(self->cookies);
        self->cookies = (char *)cookies;
    }
}

bool container_is_playlist(const AVInputFormat *kind) {
    return av_match_name(kind->name, "hls,dash");
}

static void prepare_playlist(struct container *self) {
    self->playlist = true;
    container_begin(self, container_read_patience(self));
    keep_cookies(self, self->http);
    /* A segment that fails to be fetched early is reported as missing, though it is tried again. */
    av_dict_set(&self->access.options, "http_multiple", "0", AV_DICT_DONT_OVERWRITE);
    /* We see no request on a connection that is kept, so could neither renew cookies nor check the answer. */
    av_dict_set(&self->access.options, "http_persistent", "0", AV_DICT_DONT_OVERWRITE);
}

/* Connects and tells the format here, as some formats need other treatment before FFmpeg reads on. */
static int prepare_http(struct container *self, const AVInputFormat **kind, struct error *error) {
    int code = container_connect_http(self);
    if (code >= 0 && !is_multipart(self->http) && !is_endless_jpeg(self->http))
        code = av_probe_input_buffer2(self->http, kind, self->access.name, NULL, 0, 0);
    if (code < 0)
        return container_explain(self, code, "not a video that FFmpeg can read", error);
    self->multipart = !*kind || !strcmp((*kind)->name, "mpjpeg");
    if (self->multipart && !(*kind = av_find_input_format("mjpeg")))
        return FAIL(error, EPERM, "this FFmpeg was built without MJPEG");
    if (container_is_playlist(*kind))
        prepare_playlist(self);
    else if (!self->multipart && avio_size(self->http) > 0 && !(self->download = download_open(self)))
        return FAIL_NO_MEMORY(error);
    self->format->pb = self->download ? self->download : self->http;
    return access_restrict(&self->access, self->input, *kind, error);
}

/* Opens what a playlist lists. HLS does not pass the options for TLS on to that. */
static int open_listed(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                       AVDictionary **options) {
    struct container *self = format->opaque;
    AVDictionary *own = NULL;
    options = options ? options : &own;
    access_secure(self->input, options);
    if (self->cookies)
        av_dict_set(options, "cookies", self->cookies, 0);
    /* A server may hang up in the middle of a segment while a file waits for its watcher. */
    if (self->playlist)
        av_dict_parse_string(options, "reconnect=1:reconnect_delay_max=1", "=", ":", AV_DICT_DONT_OVERWRITE);
    int code = self->open_nested(format, io, url, flags, options);
    av_dict_free(&own);
    if (code >= 0 && format->iformat && !strcmp(format->iformat->name, "hls") && gaps_is_no_segment(*io)) {
        avio_closep(io);
        return AVERROR_INVALIDDATA;
    }
    if (code >= 0 && self->playlist)
        keep_cookies(self, *io);
    /* Opening takes several requests for each rendition. */
    if (code >= 0 && self->playlist && self->opening)
        container_begin(self, self->patience);
    return code;
}

static int prepare(struct container *self, const char *url, const AVInputFormat **kind, struct error *error) {
    int status = access_check_verifiable(url, self->input, error);
    if (status == 0)
        status = access_prepare(url, self->input, &self->access, error);
    if (status < 0)
        return status;
    if (!(self->format = avformat_alloc_context()))
        return FAIL_NO_MEMORY(error);
    self->format->interrupt_callback = (AVIOInterruptCB){should_interrupt, self};
    self->format->opaque = self;
    self->open_nested = self->format->io_open;
    self->format->io_open = open_listed;
    if (self->access.device)
        return prepare_device(self, kind, error);
    if (self->access.http)
        return prepare_http(self, kind, error);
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

int container_open(struct container *container, const char *url, struct error *error) {
    container_begin(container, connect_share * container->input->timeout / DECIMAL_UNIT);
    const AVInputFormat *kind = NULL;
    int status = prepare(container, url, &kind, error);
    if (status < 0)
        return status;
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, container->access.options, 0);
    container->opening = true;
    if (code >= 0)
        code = avformat_open_input(&container->format, container->access.name, kind, &options);
    container->opening = false;
    av_dict_free(&options);
    if (code >= 0)
        return check_images(container, error);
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
    download_close(container->download);
    avio_closep(&container->http);
    av_freep(&container->cookies);
    sequence_free(&container->sequence);
    pipe_reader_close(container->pipe);
    access_free(&container->access);
    ffmpeg_log_listen(NULL);
}
