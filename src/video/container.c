#include "video/container.h"

#include "base/clock.h"
#include "video/pipe_reader.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <math.h>
#include <sys/stat.h>

/* Less than all of the time-out, so that a camera which returns during a hung attempt is back within it. */
static const double connect_share = 0.8;
/* How often FFmpeg asks whether to give up. */
static const double poll_seconds = 0.1;
/* Enough to say TEARDOWN, so that a camera stops sending. */
static const double farewell_seconds = 0.2;

static bool is_cancelled(const struct container *self) {
    return atomic_load(self->cancelled) || atomic_load(&self->interrupted);
}

static bool timed_out(const struct container *self) {
    return (self->access.network || self->access.device) && clock_monotonic() > self->deadline;
}

bool container_should_stop(const struct container *container) {
    return timed_out(container) || container->log.bad_certificate ||
           (!container->closing && is_cancelled(container));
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

int container_explain(const struct container *container, int code, const char *if_invalid,
                      struct error *error) {
    if (is_cancelled(container))
        return FAIL(error, ECANCELED, "stopped");
    if (container->log.bad_certificate)
        return FAIL(error, EKEYREJECTED,
                    "its certificate is not trusted, or is for another host; see ca_file");
    if (code == AVERROR_HTTP_UNAUTHORIZED)
        return FAIL(error, EACCES, "wrong user or password (401)");
    if (code == AVERROR_HTTP_FORBIDDEN)
        return FAIL(error, EACCES, "access is forbidden (403)");
    if (timed_out(container))
        return FAIL(error, ETIMEDOUT, "timed out: no %s for %g s",
                    container->format && container->format->nb_streams ? "video" : "answer",
                    container->patience);
    if (av_strstart(container->log.last_error, "Error setting option", NULL))
        return FAIL(error, EINVAL, "FFmpeg refuses the value of one of its options");
    if (code == AVERROR(EIO) && av_strstart(container->access.name, "srt:", NULL))
        return FAIL(error, EIO, "the connection broke, or its passphrase or streamid was refused");
    bool invalid = code == AVERROR_INVALIDDATA || code == AVERROR_EOF || code == AVERROR(EINVAL);
    error_format(error, "%s", invalid ? if_invalid : av_err2str(code));
    /* FFmpeg's words about a network input may quote its secrets. */
    if (container->access.network && av_strstart(container->log.last_error, "Failed to resolve", NULL))
        error_format(error, "its host's name cannot be resolved");
    else if (!container->access.network && container->log.last_error[0])
        error_format(error, "%s (%s)", error->text, container->log.last_error);
    return -EIO;
}

static int prepare_file(struct container *self, const char *url, struct error *error) {
    const char *path = url_is_stdin(url) ? NULL : url_local_path(url);
    struct stat file = {0};
    /* What does not exist may be a pattern such as frame%03d.png, so FFmpeg gets to try. */
    if (path && stat(path, &file) < 0)
        return 0;
    if (S_ISDIR(file.st_mode))
        return FAIL(error, EISDIR, "it is a directory");
    if (S_ISREG(file.st_mode))
        return file.st_size ? 0 : FAIL(error, ENODATA, "the file is empty");
    int status = pipe_reader_open(path, self->cancelled, &self->pipe, error);
    self->format->pb = self->pipe;
    return status;
}

static int prepare_device(struct container *self, const AVInputFormat **kind, struct error *error) {
    self->format->flags |= AVFMT_FLAG_NONBLOCK; /* or a read could not be interrupted */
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

/* Connects and tells the format here, as some formats need other treatment before FFmpeg reads on. */
static int prepare_http(struct container *self, const AVInputFormat **kind, struct error *error) {
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, self->access.options, 0);
    if (code >= 0)
        code = avio_open2(&self->http, self->access.name, AVIO_FLAG_READ, &self->format->interrupt_callback,
                          &options);
    av_dict_free(&options);
    if (code >= 0 && !is_multipart(self->http) && !is_endless_jpeg(self->http))
        code = av_probe_input_buffer2(self->http, kind, self->access.name, NULL, 0, 0);
    if (code < 0)
        return container_explain(self, code, "not a video that FFmpeg can read", error);
    self->format->pb = self->http;
    self->multipart = !*kind || !strcmp((*kind)->name, "mpjpeg");
    if (self->multipart && !(*kind = av_find_input_format("mjpeg")))
        return FAIL(error, EPERM, "this FFmpeg was built without MJPEG");
    return access_restrict(&self->access, self->input, *kind, error);
}

/* HLS does not pass the options for TLS on to its segments. */
static int open_securely(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                         AVDictionary **options) {
    const struct container *self = format->opaque;
    AVDictionary *own = NULL;
    access_secure(self->input, options ? options : &own);
    int code = self->open_nested(format, io, url, flags, options ? options : &own);
    av_dict_free(&own);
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
    self->format->io_open = open_securely;
    if (self->access.device)
        return prepare_device(self, kind, error);
    if (self->access.http)
        return prepare_http(self, kind, error);
    return self->access.network ? 0 : prepare_file(self, url, error);
}

int container_open(struct container *container, const char *url, struct error *error) {
    container_begin(container, connect_share * container->input->timeout / DECIMAL_UNIT);
    const AVInputFormat *kind = NULL;
    int status = prepare(container, url, &kind, error);
    if (status < 0)
        return status;
    int code =
        avformat_open_input(&container->format, container->access.name, kind, &container->access.options);
    if (code >= 0)
        return 0;
    if (container->pipe && !container->pipe->bytes_read && !is_cancelled(container))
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
    avio_closep(&container->http);
    pipe_reader_close(container->pipe);
    access_free(&container->access);
    ffmpeg_log_listen(NULL);
}
