#include "daemon/streams/picture_fetch.h"

#include "daemon/bounds.h"

#include <stdlib.h>
#include <unistd.h>

struct picture_fetch {
    uv_pipe_t pipe;
    uv_timer_t deadline;
    struct fetched_picture *picture;
    size_t received; /* of the report, and then of the file */
    void (*done)(void *context);
    void *context;
};

static void on_deadline_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_pipe_closed(uv_handle_t *handle) {
    uv_close((uv_handle_t *)&((struct picture_fetch *)handle->data)->deadline, on_deadline_closed);
}

static void stop(struct picture_fetch *self) {
    uv_timer_stop(&self->deadline);
    uv_close((uv_handle_t *)&self->pipe, on_pipe_closed);
}

void picture_fetch_cancel(struct picture_fetch *fetch, const char *cause) {
    fetch->picture->report.size = 0;
    error_format(&fetch->picture->report.error, "%s", cause);
    stop(fetch);
}

static void fail(struct picture_fetch *self, const char *cause) {
    picture_fetch_cancel(self, cause);
    self->done(self->context);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    const struct picture_fetch *self = handle->data;
    struct fetched_picture *picture = self->picture;
    char *start = picture->file ? (char *)picture->file : (char *)&picture->report;
    const size_t size = picture->file ? picture->report.size : sizeof picture->report;
    *buffer = (uv_buf_t){start + self->received, size - self->received};
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    struct picture_fetch *self = stream->data;
    struct fetched_picture *picture = self->picture;
    if (count < 0) {
        fail(self, "its worker has gone, or is short of memory");
    } else if ((size_t)count < buffer->len) {
        self->received += (size_t)count;
    } else if (!picture->file && !picture_report_check(&picture->report)) {
        fail(self, "its worker sent a message that makes no sense");
    } else if (picture->file || !picture->report.size) {
        stop(self);
        self->done(self->context);
    } else if ((picture->file = malloc(picture->report.size))) {
        self->received = 0;
    } else {
        fail(self, "out of memory");
    }
}

static void on_deadline(uv_timer_t *timer) {
    struct error cause;
    error_format(&cause, "its worker did not send it within %d s", PICTURE_SECONDS);
    fail(timer->data, cause.text);
}

struct picture_fetch *picture_fetch_start(uv_loop_t *loop, int socket, struct fetched_picture *picture,
                                          void (*done)(void *context), void *context) {
    struct picture_fetch *self = malloc(sizeof *self);
    if (!self) {
        close(socket);
        return NULL;
    }
    *self = (struct picture_fetch){.picture = picture, .done = done, .context = context};
    uv_pipe_init(loop, &self->pipe, 0);
    uv_timer_init(loop, &self->deadline);
    self->pipe.data = self->deadline.data = self;
    uv_timer_start(&self->deadline, on_deadline, 1000 * PICTURE_SECONDS, 0);
    if (uv_pipe_open(&self->pipe, socket) < 0)
        close(socket);
    else
        uv_read_start((uv_stream_t *)&self->pipe, on_allocate, on_read);
    return self;
}
