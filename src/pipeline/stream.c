#include "pipeline/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "pipeline/frame_queue.h"
#include "pipeline/playback.h"
#include "video/source.h"
#include "video/url.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct stream {
    struct stream_config config;
    char *name, *url;
    char shown_url[URL_MAX_BYTES];
    struct frame_queue *queue;
    pthread_t thread;
    atomic_bool cancelled;

    /* The reader's own. */
    struct playback playback;
    double playback_origin;
    bool damage_logged;
    struct error failure;

    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool playing;
    struct stream_status status; /* written by the reader only */
};

/* Microseconds, so that it also rises across a quick restart. */
static uint64_t next_epoch(void) {
    static _Atomic uint64_t latest;
    uint64_t now = (uint64_t)(clock_unix() * 1e6);
    uint64_t before = atomic_load(&latest);
    while (before < now && !atomic_compare_exchange_weak(&latest, &before, now))
        continue;
    return atomic_fetch_add(&latest, 1);
}

static void log_about(const struct stream *self, enum log_level level, const char *text) {
    bool named = self->config.name_in_log;
    log_line(level, "%s%s%s: %s", named ? self->name : "", named ? ": " : "",
             url_is_stdin(self->url) ? "standard input" : self->shown_url, text);
}

static void begin_running(struct stream *self, bool live) {
    pthread_mutex_lock(&self->lock);
    self->status.state = STREAM_RUNNING;
    self->status.live = live;
    self->config.notify(self->config.context);
    while (!live && !self->playing && !atomic_load(&self->cancelled))
        pthread_cond_wait(&self->woken, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

static void wait_for_turn(struct stream *self) {
    /* After a stall, carry on from now as a camera would, and do not rush to catch up. */
    const double max_lag_seconds = 1;
    double now = clock_monotonic();
    if (!self->status.frames || now > self->playback_origin + self->playback.position + max_lag_seconds)
        self->playback_origin = now - self->playback.position;
    struct timespec due = clock_timespec(self->playback_origin + self->playback.position);
    pthread_mutex_lock(&self->lock);
    while (!atomic_load(&self->cancelled) &&
           pthread_cond_clockwait(&self->woken, &self->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    pthread_mutex_unlock(&self->lock);
}

static int submit(struct stream *self, const struct source_frame *frame, const struct source_info *info,
                  struct error *error) {
    if (frame->after_damage && !self->damage_logged) {
        log_about(self, LOG_LEVEL_WARNING, "some of the video is damaged; decoding what there is");
        self->damage_logged = true;
    }
    double pts = playback_advance(&self->playback, frame->pts, info->frame_rate);
    if (self->config.options.realtime && !info->live)
        wait_for_turn(self);
    struct frame_stamp stamp = {self->status.frames, pts, clock_unix(), frame->rotation};

    pthread_mutex_lock(&self->lock);
    self->status.frames++;
    self->status.width = frame->luma.width;
    self->status.height = frame->luma.height;
    self->status.progress = frame->progress;
    pthread_mutex_unlock(&self->lock);
    double cap = (double)self->config.options.max_fps / DECIMAL_UNIT;
    if (cap > 0 && !playback_take(&self->playback, cap))
        return 0;
    return frame_queue_put(self->queue, &frame->luma, &stamp, self->status.live, error);
}

/* Returns 1 if the input is to be played again. */
static int play_once(struct stream *self, struct error *error) {
    struct source *source = NULL;
    int status = source_open(self->url, self->config.decoder_threads, &self->cancelled, &source, error);
    if (status < 0)
        return status;
    struct source_info info = source_info(source);
    begin_running(self, info.live || self->config.options.realtime);
    struct source_frame frame;
    while ((status = source_read(source, &frame, error)) > 0)
        if ((status = submit(self, &frame, &info, error)) < 0)
            break;
    source_close(source);
    return status < 0 ? status : self->config.options.loop && info.repeatable;
}

static void *read_input(void *argument) {
    struct stream *self = argument;
    pthread_setname_np(pthread_self(), "mvec-read");
    struct error error;
    int status = 0;
    while ((status = play_once(self, &error)) > 0)
        playback_rewind(&self->playback);
    struct error unused;
    int finished = frame_queue_finish(self->queue, status < 0 ? &unused : &error);
    bool failed = (status < 0 || finished < 0) && !atomic_load(&self->cancelled);
    if (failed) {
        text_printable(self->failure.text, sizeof self->failure.text, error.text);
        log_about(self, LOG_LEVEL_ERROR, self->failure.text);
    }

    pthread_mutex_lock(&self->lock);
    self->status.state = failed ? STREAM_FAILED : STREAM_ENDED;
    self->status.error = failed ? self->failure.text : NULL;
    pthread_mutex_unlock(&self->lock);
    self->config.notify(self->config.context);
    return NULL;
}

static void release(struct stream *self) {
    frame_queue_destroy(self->queue);
    pthread_cond_destroy(&self->woken);
    pthread_mutex_destroy(&self->lock);
    free(self->name);
    free(self->url);
    free(self);
}

int stream_start(struct engine *engine, const struct stream_config *config, struct stream **stream,
                 struct error *error) {
    struct stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->woken, NULL);
    self->config = *config;
    self->config.name = self->name = strdup(config->name);
    self->config.url = self->url = strdup(config->url);
    url_display(self->shown_url, sizeof self->shown_url, config->url);
    self->status = (struct stream_status){.epoch = next_epoch(), .progress = NAN, .url = self->shown_url};
    self->queue = frame_queue_create(engine, &config->options, config->notify, config->context);
    int code = self->name && self->url && self->queue ? pthread_create(&self->thread, NULL, read_input, self)
                                                      : ENOMEM;
    if (code) {
        release(self);
        return FAIL(error, EAGAIN, "cannot start a stream: %s", strerror(code));
    }
    *stream = self;
    return 0;
}

void stream_play(struct stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->playing = true;
    pthread_cond_signal(&stream->woken);
    pthread_mutex_unlock(&stream->lock);
}

bool stream_peek(struct stream *stream, struct field *field) {
    if (!frame_queue_peek(stream->queue, field))
        return false;
    field->stream = stream->name;
    field->epoch = stream->status.epoch;
    return true;
}

void stream_pop(struct stream *stream) {
    frame_queue_pop(stream->queue);
}

struct stream_status stream_status(struct stream *stream) {
    pthread_mutex_lock(&stream->lock);
    struct stream_status status = stream->status;
    pthread_mutex_unlock(&stream->lock);
    status.dropped = frame_queue_dropped(stream->queue);
    return status;
}

void stream_cancel(struct stream *stream) {
    atomic_store(&stream->cancelled, true);
    frame_queue_cancel(stream->queue);
    stream_play(stream);
}

void stream_destroy(struct stream *stream) {
    if (!stream)
        return;
    stream_cancel(stream);
    pthread_join(stream->thread, NULL);
    release(stream);
}
