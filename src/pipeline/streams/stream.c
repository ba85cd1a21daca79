#include "pipeline/streams/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "pipeline/streams/backoff.h"
#include "pipeline/streams/frame_queue.h"
#include "pipeline/streams/playback.h"
#include "video/ffmpeg_log.h"
#include "video/input/access.h"
#include "video/source.h"
#include "video/url_display.h"

#include <inttypes.h>
#include <libavutil/random_seed.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* How long a live frame may wait for the search before one is dropped. It covers a burst or a hiccup. */
static const double search_patience_seconds = 0.2;

struct stream {
    struct stream_config config;
    struct stream_spec spec;
    char *name;
    char shown_url[URL_MAX_BYTES];
    struct log_subject log_subject;
    struct engine *engine;
    struct frame_queue *queue;
    pthread_t thread;
    atomic_bool cancelled;

    /* The reader's own. */
    struct playback playback;
    double playback_origin, last_arrival;
    struct backoff backoff;
    struct input_history history; /* but for its traffic */
    int logged_failure;           /* of this outage, or 0 */
    double next_gap_log;
    uint64_t analysed; /* frames */
    bool was_live;
    bool damage_logged, skipping_logged, oddity_logged;

    /* The consumer's own. */
    struct field peeked;
    struct events events;

    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool playing, hurried;
    /* Written by the reader only. `dropped` holds just the frames that were not decoded. */
    struct stream_status status;
    struct error failure;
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

static void report(const struct stream *self, enum log_level level, const char *text) {
    log_about(self->log_subject.stream, level, "%s: %s",
              url_is_stdin(self->spec.url) ? "standard input" : self->shown_url, text);
}

static void set_state(struct stream *self, enum stream_state state, const char *cause, double retry_at) {
    pthread_mutex_lock(&self->lock);
    self->status.state = state;
    self->status.retry_at = retry_at;
    text_printable(self->failure.text, sizeof self->failure.text, cause);
    self->hurried = false;
    pthread_mutex_unlock(&self->lock);
    self->config.notify(self->config.context);
}

static void sleep_until(struct stream *self, double time) {
    struct timespec due = clock_timespec(time);
    pthread_mutex_lock(&self->lock);
    while (!atomic_load(&self->cancelled) && !self->hurried &&
           pthread_cond_clockwait(&self->woken, &self->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    pthread_mutex_unlock(&self->lock);
}

static void begin_running(struct stream *self, bool live) {
    if (self->logged_failure)
        report(self, LOG_LEVEL_INFO, "running again");
    self->logged_failure = 0;
    pthread_mutex_lock(&self->lock);
    self->status.live = live;
    self->status.reconnections += self->status.state == STREAM_RETRYING && self->status.frames;
    pthread_mutex_unlock(&self->lock);
    set_state(self, STREAM_RUNNING, "", 0);
    pthread_mutex_lock(&self->lock);
    while (!live && !self->playing && !atomic_load(&self->cancelled))
        pthread_cond_wait(&self->woken, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

/* Returns when the frame was due. */
static double wait_for_turn(struct stream *self) {
    /* After a stall, carry on from now as a camera would, and do not rush to catch up. */
    const double max_lag_seconds = 1;
    double now = clock_monotonic();
    if (!self->status.frames || now > self->playback_origin + self->playback.position + max_lag_seconds)
        self->playback_origin = now - self->playback.position;
    sleep_until(self, self->playback_origin + self->playback.position);
    return self->playback_origin + self->playback.position;
}

static void warn_once(struct stream *self, bool happened, bool *logged, const char *text) {
    if (happened && !*logged)
        report(self, LOG_LEVEL_WARNING, text);
    *logged |= happened;
}

static void count_frame(struct stream *self, const struct source_frame *frame,
                        const struct source_info *info) {
    warn_once(self, frame->suspect, &self->damage_logged,
              "some of the video is damaged; decoding what there is");
    warn_once(self, frame->skipped, &self->skipping_logged,
              "the decoder cannot keep up; skipping to keyframes");
    pthread_mutex_lock(&self->lock);
    self->status.frames += frame->skipped + frame->missing + 1;
    self->status.dropped += frame->skipped + frame->missing;
    self->status.reconnections += frame->after_gap;
    self->status.width = frame->luma.plane.width;
    self->status.height = frame->luma.plane.height;
    self->status.progress = frame->progress;
    self->status.suspect = frame->suspect;
    self->status.codec = info->codec;
    self->status.transport = self->history.attempt.transport;
    self->status.software_reason = frame->software_reason;
    pthread_mutex_unlock(&self->lock);
}

static void break_at_gap(struct stream *self, const struct source_frame *frame) {
    const double seconds_between_lines = 60;
    frame_queue_break(self->queue);
    if (clock_monotonic() < self->next_gap_log)
        return;
    self->next_gap_log = self->status.live ? clock_monotonic() + seconds_between_lines : 0;
    struct error line;
    error_format(&line, "a segment of its playlist is missing: about %" PRIu64 " frames, from frame %" PRIu64,
                 frame->missing, self->status.frames);
    report(self, LOG_LEVEL_WARNING, line.text);
}

static int submit(struct stream *self, const struct source_frame *frame, const struct source_info *info,
                  struct error *error) {
    const struct stream_options *options = &self->spec.options;
    /* Where a camera's timestamps make no sense, its frames' arrival gives the pace. */
    double rate = info->live ? 1 / fmax(frame->arrival - self->last_arrival, 1e-6) : info->frame_rate;
    self->last_arrival = frame->arrival;
    double pts = playback_advance(&self->playback, frame->pts, rate);
    double arrival = info->live          ? frame->arrival
                     : options->realtime ? wait_for_turn(self)
                                         : clock_monotonic();
    if (self->status.state != STREAM_RUNNING)
        begin_running(self, true);
    if (frame->after_gap)
        break_at_gap(self, frame);
    count_frame(self, frame, info);
    if (frame->second_field)
        return 0;
    if (options->max_fps && !playback_take(&self->playback, (double)options->max_fps / DECIMAL_UNIT))
        return 0;
    self->analysed++;
    if (self->config.on_picture && self->config.on_picture(self->config.context, self->status.frames - 1,
                                                           self->playback.position, frame) < 0)
        return FAIL_NO_MEMORY(error);
    double waited = clock_monotonic() - arrival;
    double now = clock_unix();
    struct frame_stamp stamp = {
        .number = self->status.frames - 1,
        .dropped = self->status.dropped,
        .pts = pts,
        .clock = self->playback.position,
        .time = now - fmax(waited, 0),
        .decoded_time = now,
        .capture_time = frame->capture_time,
        .stale_at = self->status.live ? arrival + (double)options->input.max_delay / DECIMAL_UNIT : 0,
        .rotation = frame->rotation,
        .suspect = frame->suspect,
    };
    double deadline = self->status.live ? arrival + search_patience_seconds : INFINITY;
    return frame_queue_put(self->queue, &frame->luma, &stamp, deadline, error);
}

/* `info` is left alone if the input does not open. A camera counts as running from its first frame. */
static int play_once(struct stream *self, struct source_info *info, struct error *error) {
    struct source_config config = {self->spec.url,
                                   &self->spec.options.input,
                                   &self->history,
                                   (double)self->spec.options.max_fps / DECIMAL_UNIT,
                                   backend_info(engine_backend(self->engine))->gpu,
                                   self->config.file_threads,
                                   &self->cancelled};
    struct source *source = NULL;
    report(self, LOG_LEVEL_DEBUG, "opening");
    int status = source_open(&config, &source, error);
    if (status < 0)
        return status;
    /* Such as the playlist that a camera leaves when it stops, which has been played already. */
    if (self->was_live && !source_info(source).live) {
        source_close(source);
        return FAIL(error, EIO, "it has ended, and now serves a recording in place of live video");
    }
    *info = source_info(source);
    self->was_live = info->live;
    struct error line;
    error_format(&line, "opened as %s, in %s", info->live ? "live video" : "a recording", info->codec);
    report(self, LOG_LEVEL_DEBUG, line.text);
    warn_once(self, *self->history.attempt.oddity, &self->oddity_logged, self->history.attempt.oddity);
    if (!info->live)
        begin_running(self, self->spec.options.realtime);
    struct source_frame frame;
    while ((status = source_read(source, &frame, error)) > 0)
        if ((status = submit(self, &frame, info, error)) < 0)
            break;
    if (source_info(source).caveat)
        report(self, LOG_LEVEL_WARNING, source_info(source).caveat);
    source_close(source);
    return status;
}

/* An outage is logged once, and again only if its cause becomes one that needs a person. */
static void wait_to_retry(struct stream *self, int status, const struct error *error,
                          struct attempt attempt) {
    double seconds = backoff_after(&self->backoff, attempt, av_get_random_seed() / 0x1p32);
    double due = clock_monotonic() + seconds;
    const char *cause = status < 0                    ? error->text
                        : self->history.is_named_pipe ? "its writer has closed the pipe"
                                                      : "the camera ended the stream";
    int kind = status == -EACCES || status == -EKEYREJECTED ? status : -EIO;
    const bool is_news = !self->logged_failure || (kind != -EIO && kind != self->logged_failure);
    struct error line;
    error_format(&line, attempt.login_refused ? "%s; retrying in %.0f s" : "%s; retrying", cause, seconds);
    report(self, is_news ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, line.text);
    if (is_news)
        self->logged_failure = kind;
    frame_queue_break(self->queue);
    set_state(self, STREAM_RETRYING, cause, due);
    sleep_until(self, due);
}

/* One frame is of use to a consumer that takes the pictures. */
static int check_length(const struct stream *self, struct error *error) {
    const int distance = self->spec.options.distance;
    const bool long_enough = self->status.frames > (uint64_t)distance;
    if ((long_enough && self->analysed > 1) || self->config.on_picture)
        return 0;
    if (long_enough && self->spec.options.max_fps)
        return FAIL(error, ENODATA,
                    "max_fps leaves only one of its frames, and it takes two frames to show motion");
    return distance == 1
               ? FAIL(error, ENODATA, "it has only one frame, and it takes two frames to show motion")
               : FAIL(error, ENODATA, "it has too few frames: with distance %d, it takes %d to show motion",
                      distance, distance + 1);
}

static int play(struct stream *self, struct error *error) {
    const struct stream_options *options = &self->spec.options;
    for (;;) {
        /* A URL that does not open is taken for a camera. */
        struct source_info info = {.live =
                                       !url_local_path(self->spec.url) || url_device_path(self->spec.url)};
        double start = clock_monotonic();
        uint64_t frames = self->status.frames;
        int status = play_once(self, &info, error);
        history_note_end(&self->history, status);
        bool hopeless = status == -EPERM || status == -EINVAL || atomic_load(&self->cancelled);
        if (status == 0 && options->loop && info.repeatable)
            playback_rewind(&self->playback);
        else if ((info.live || self->history.is_named_pipe) && options->input.reconnect && !hopeless)
            wait_to_retry(
                self, status, error,
                (struct attempt){clock_monotonic() - start, self->status.frames > frames, status == -EACCES});
        else
            return status < 0 ? status : check_length(self, error);
        if (atomic_load(&self->cancelled))
            return 0;
    }
}

/* Or each of malloc's arenas would keep the most that any stream ever needed from it. Where another allocator
 * has replaced glibc's, this call is what first sets glibc's up, and two threads doing so crash. */
static void return_memory(void) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    static _Atomic uint64_t begun;
    const uint64_t before = begun;
    pthread_mutex_lock(&one_at_a_time);
    if (begun == before) { /* one that began while we waited has done it for us */
        begun++;
        malloc_trim(0);
    }
    pthread_mutex_unlock(&one_at_a_time);
}

static void *read_input(void *argument) {
    struct stream *self = argument;
    pthread_setname_np(pthread_self(), "mvec-read");
    ffmpeg_log_set_subject(&self->log_subject);
    struct error error = self->failure;
    int status = *error.text ? -EINVAL : play(self, &error);
    history_free(&self->history);
    struct error unused;
    int finished = frame_queue_finish(self->queue, status < 0 ? &unused : &error);
    if (self->status.frames)
        return_memory();
    bool failed = (status < 0 || finished < 0) && !atomic_load(&self->cancelled);
    if (failed)
        report(self, LOG_LEVEL_ERROR, error.text);
    set_state(self, failed ? STREAM_FAILED : STREAM_ENDED, failed ? error.text : "", 0);
    return NULL;
}

static void release(struct stream *self) {
    frame_queue_destroy(self->queue);
    pthread_cond_destroy(&self->woken);
    pthread_mutex_destroy(&self->lock);
    free(self->name);
    free(self);
}

int stream_start(struct engine *engine, const struct stream_config *config, struct stream **stream,
                 struct error *error) {
    struct stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->woken, NULL);
    self->engine = engine;
    self->config = *config;
    self->spec = *config->spec;
    self->events.options = &self->spec.options.scene;
    self->name = strdup(config->name);
    error_format(&self->failure, "%s", config->refusal ? config->refusal : "");
    url_display(self->shown_url, sizeof self->shown_url, self->spec.url);
    self->log_subject = (struct log_subject){config->name_in_log ? self->name : NULL,
                                             {self->spec.url, self->shown_url, &self->spec.options.input}};
    self->status = (struct stream_status){.epoch = config->epoch ? config->epoch : next_epoch(),
                                          .progress = NAN,
                                          .url = self->shown_url,
                                          .live = access_is_live(self->spec.url)};
    self->queue = frame_queue_create(engine, &self->spec.options, config->notify, config->context);
    int code = self->name && self->queue ? pthread_create(&self->thread, NULL, read_input, self) : ENOMEM;
    if (code) {
        if (self->queue)
            frame_queue_finish(self->queue, error);
        release(self);
        return FAIL(error, EAGAIN, "cannot start a stream: out of memory, or of threads");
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
    stream->peeked = *field;
    return true;
}

void stream_pop(struct stream *stream) {
    struct scene_facts facts;
    frame_queue_pop(stream->queue, &facts);
    events_feed(&stream->events, &stream->peeked, &facts);
}

bool stream_take_event(struct stream *stream, struct event *event) {
    if (events_take(&stream->events, event))
        return true;
    const bool goes_on = stream_status(stream).state == STREAM_RUNNING || frame_queue_has_more(stream->queue);
    if (!goes_on || atomic_load(&stream->cancelled))
        events_interrupt(&stream->events);
    return events_take(&stream->events, event);
}

const struct active_event *stream_active_event(const struct stream *stream, int zone) {
    return events_ongoing(&stream->events, zone);
}

struct stream_status stream_status_with_cause(struct stream *stream, struct error *cause) {
    pthread_mutex_lock(&stream->lock);
    struct stream_status status = stream->status;
    if (cause)
        *cause = stream->failure;
    pthread_mutex_unlock(&stream->lock);
    status.dropped += frame_queue_dropped(stream->queue);
    const struct input_traffic *traffic = &stream->history.traffic;
    status.bytes = traffic->bytes;
    status.bits_per_second = traffic->bits_per_second;
    status.packets = traffic->packets;
    status.packets_lost = traffic->packets_lost;
    return status;
}

struct stream_status stream_status(struct stream *stream) {
    return stream_status_with_cause(stream, NULL);
}

const struct stream_spec *stream_spec(const struct stream *stream) {
    return &stream->spec;
}

void stream_hurry(struct stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->hurried = stream->status.state == STREAM_RETRYING;
    if (stream->hurried)
        pthread_cond_signal(&stream->woken);
    pthread_mutex_unlock(&stream->lock);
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
