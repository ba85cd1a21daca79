#include "video/input/http/download.h"

enum { BUFFER_BYTES = 64 * 1024 };

struct download {
    struct container *container;
    int64_t size, position, resumed_at;
    /* The bytes just before `position`, to show that a new connection gives the same file. */
    uint8_t tail[32];
    int tail_size;
};

static bool skip_to(struct container *container, int64_t position) {
    AVIOContext *http = container->http;
    while (avio_tell(http) < position) {
        container_begin(container, container->patience);
        if (avio_seek(http, http->seekable ? position : FFMIN(position, avio_tell(http) + BUFFER_BYTES),
                      SEEK_SET) < 0)
            return false;
    }
    return true;
}

static bool resume(struct download *self) {
    struct container *container = self->container;
    uint8_t tail[sizeof self->tail];
    self->resumed_at = self->position;
    return container_connect_http(container) >= 0 && avio_size(container->http) == self->size &&
           skip_to(container, self->position - self->tail_size) &&
           avio_read(container->http, tail, self->tail_size) == self->tail_size &&
           !memcmp(tail, self->tail, (size_t)self->tail_size);
}

static int read_bytes(void *opaque, uint8_t *buffer, int size) {
    struct download *self = opaque;
    struct container *container = self->container;
    if (self->position >= self->size)
        return AVERROR_EOF;
    int count = container->http ? avio_read_partial(container->http, buffer, size) : AVERROR(EIO);
    if (count <= 0 && self->position != self->resumed_at && !container_should_stop(container) && resume(self))
        count = avio_read_partial(container->http, buffer, size);
    if (count <= 0) {
        avio_closep(&container->http); /* it may be another file's by now */
        container->log.cut_short = true;
        return AVERROR(EIO);
    }
    self->position += count;
    self->tail_size = FFMIN(count, (int)sizeof self->tail);
    memcpy(self->tail, buffer + count - self->tail_size, (size_t)self->tail_size);
    return count;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence) {
    struct download *self = opaque;
    if (whence & AVSEEK_SIZE)
        return self->size;
    const int64_t position =
        self->container->http ? avio_seek(self->container->http, offset, whence) : AVERROR(EIO);
    if (position >= 0) {
        self->position = position;
        self->tail_size = 0;
    }
    return position;
}

AVIOContext *download_open(struct container *container) {
    struct download *self = av_malloc(sizeof *self);
    uint8_t *buffer = av_malloc(BUFFER_BYTES);
    AVIOContext *reader =
        self && buffer ? avio_alloc_context(buffer, BUFFER_BYTES, 0, self, read_bytes, NULL, seek_bytes)
                       : NULL;
    if (!reader) {
        av_free(buffer);
        av_free(self);
        return NULL;
    }
    *self = (struct download){.container = container, .size = avio_size(container->http), .resumed_at = -1};
    reader->seekable = container->http->seekable;
    return reader;
}

void download_close(AVIOContext *reader) {
    if (!reader)
        return;
    av_free(reader->opaque);
    av_free(reader->buffer);
    avio_context_free(&reader);
}
