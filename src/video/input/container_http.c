/* Inputs on a web server: files, playlists, streams and snapshots. */
#include "video/input/container.h"

#include "video/input/http/download.h"
#include "video/input/http/gaps.h"
#include "video/input/http/login.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

static bool has_type(AVIOContext *http, const char *opening) {
    uint8_t *type = NULL;
    av_opt_get(http, "mime_type", AV_OPT_SEARCH_CHILDREN, &type);
    const bool has = type && av_stristart((const char *)type, opening, NULL);
    av_free(type);
    return has;
}

static int request(struct container *self) {
    avio_closep(&self->http);
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, self->access.options, 0);
    http_login_sign(&self->login, &self->access, self->access.name, &options);
    if (code >= 0)
        code = avio_open2(&self->http, self->access.name, AVIO_FLAG_READ, &self->client.stop, &options);
    av_dict_free(&options);
    return code;
}

int container_connect_http(struct container *container) {
    int code = request(container);
    for (int refusals = 0;
         code == AVERROR_HTTP_UNAUTHORIZED &&
         http_login_renew(&container->login, &container->client, container->access.name, refusals);
         refusals++)
        code = request(container);
    return code;
}

/* Finds whether the answer is for jpeg_reader.h: a stream of JPEG pictures, or a snapshot. FFmpeg would probe
 * a megabyte of the one, and take the other for a file. Returns FFmpeg's code. */
static int tell_pictures(struct container *self) {
    if ((self->pictures = has_type(self->http, "multipart/")))
        return 0;
    self->pictures = avio_rb16(self->http) == 0xffd8;
    avio_seek(self->http, 0, SEEK_SET); /* within the buffer */
    if (!self->pictures || avio_size(self->http) <= 0 ||
        (self->snapshots.has_one_each = has_type(self->http, "image/")))
        return 0;
    self->pictures = jpeg_is_single(self->http);
    return container_connect_http(self);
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

static void note_connection(struct container *self) {
    history_pass(self->history, STEP_CONNECTION, "");
    if (av_strstart(self->access.name, "https:", NULL))
        history_pass(self->history, STEP_CERTIFICATE,
                     self->input->tls_verify ? "it is trusted" : "it was not checked");
    history_pass(self->history, STEP_LOGIN, self->login.active ? auth_name(&self->login) : "");
    container_note_answer(self);
}

/* Connects and tells the format here, as some formats need other treatment before FFmpeg reads on. */
int container_prepare_http(struct container *container, const AVInputFormat **kind, struct error *error) {
    int code = container_connect_http(container);
    if (code >= 0) {
        note_connection(container);
        code = tell_pictures(container);
    }
    if (code >= 0 && !container->pictures)
        code = av_probe_input_buffer2(container->http, kind, container->access.name, NULL, 0, 0);
    if (code < 0)
        return container_explain(container, code, "not a video that FFmpeg can read", error);
    container->pictures = !*kind || !strcmp((*kind)->name, "mpjpeg");
    if (container->pictures && !(*kind = av_find_input_format("mjpeg")))
        return FAIL(error, EPERM, "this FFmpeg was built without MJPEG");
    if (container_is_playlist(*kind))
        prepare_playlist(container);
    else if (!container->pictures && avio_size(container->http) > 0 &&
             !(container->download = download_open(container)))
        return FAIL_NO_MEMORY(error);
    container->format->pb = container->download ? container->download : container->http;
    return access_restrict(&container->access, container->input, *kind, error);
}

/* Opens what a playlist lists. HLS does not pass the options for TLS on to that. */
static int open_listed(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                       AVDictionary **options) {
    struct container *self = format->opaque;
    AVDictionary *own = NULL;
    options = options ? options : &own;
    access_secure(self->input, options);
    http_login_sign(&self->login, &self->access, url, options);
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

void container_watch_listed(struct container *container) {
    container->format->opaque = container;
    container->open_nested = container->format->io_open;
    container->format->io_open = open_listed;
}

void container_close_http(struct container *container) {
    download_close(container->download);
    avio_closep(&container->http);
    av_freep(&container->cookies);
    auth_free(&container->login);
}
