#include "pipeline/streams/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "pipeline/streams/backoff.h"
#include "pipeline/streams/frame_queue.h"
#include "pipeline/streams/playback.h"
#include "video/ffmpeg_log.h"
#include "video/input/access.h"
#include "worker/remote_reader.h"

#include <inttypes.h>
#include <libavutil/random_seed.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* How long a live frame may wait for the search before one is dropped. It covers a burst or a hiccup. */
static const double search_patience_seconds = 0.2;
/* A stream counts as overloaded for this long after a drop. It is longer than most cameras go between
 * keyframes. */
static const double overload_seconds = 10;

const char *const overload_names[OVERLOADS] = {NULL, "decoder", "search"};

struct stream {
    struct stream_config config;
    struct stream_spec spec; /* what stream_configure() changes in it is the consumer's own */
    atomic_int max_fps, distance;
    char *name;
    struct log_subject log_subject;
    struct engine *engine;
    struct reader *reader;
    struct frame_queue *queue;
    pthread_t thread;
    atomic_bool cancelled;

    /* The reader's own. */
    struct playback playback;
    double playback_origin, last_arrival;
    struct backoff backoff;
    int logged_failure; /* of this outage, or 0 */
    double next_gap_log;
    uint64_t analysed; /* frames */
    bool was_live;
    bool was_early, has_begun, has_reached_end; /* by the options `start` and `end` */
    bool damage_logged, skipping_logged, oddity_logged;

    /* The consumer's own. */
    struct field peeked;
    struct events events;
    struct analysis_settings *event_settings, *earlier_settings;

    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool playing, hurried;
    atomic_bool keeps_pictures, is_drained;
    _Atomic uint64_t popped_frame;
    uint64_t asked_frames[MAX_ASKED_PICTURES];
    int asked_count;
    /* Written by the reader only. `dropped` holds just the frames that were not decoded. */
    struct stream_status status;
    struct stream_details details;
    double skipped_at; /* or 0 */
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
              url_is_stdin(self->spec.url) ? "standard input" : self->spec.shown_url, text);
}

static void set_state(struct stream *self, enum stream_state state, const char *cause, double retry_at) {
    pthread_mutex_lock(&self->lock);
    self->status.state = state;
    self->status.retry_at = retry_at;
    text_printable(self->details.cause.text, sizeof self->details.cause.text, cause);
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
    self->status.repeatable = self->reader->facts.repeatable;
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
    if (!self->status.frames || self->was_early ||
        now > self->playback_origin + self->playback.position + max_lag_seconds)
        self->playback_origin = now - self->playback.position;
    sleep_until(self, self->playback_origin + self->playback.position);
    return self->playback_origin + self->playback.position;
}

static void warn_once(struct stream *self, bool happened, bool *logged, const char *text) {
    if (happened && !*logged)
        report(self, LOG_LEVEL_WARNING, text);
    *logged |= happened;
}

static void count_frame(struct stream *self, const struct source_frame *frame) {
    const struct reader_facts *facts = &self->reader->facts;
    warn_once(self, frame->suspect, &self->damage_logged,
              "some of the video is damaged; decoding what there is");
    warn_once(self, frame->skipped, &self->skipping_logged,
              "the decoder cannot keep up; skipping to keyframes");
    pthread_mutex_lock(&self->lock);
    self->status.frames += source_frame_step(frame);
    self->status.dropped += frame->skipped + frame->missing;
    if (frame->skipped)
        self->skipped_at = clock_monotonic();
    self->status.reconnections += frame->after_gap;
    self->status.width = frame->luma.plane.width;
    self->status.height = frame->luma.plane.height;
    self->status.progress = frame->progress;
    self->status.suspect = frame->suspect;
    memcpy(self->details.codec, facts->codec, sizeof facts->codec);
    memcpy(self->details.transport, facts->transport, sizeof facts->transport);
    memcpy(self->details.software_reason, facts->software_reason, sizeof facts->software_reason);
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

static int submit(struct stream *self, const struct source_frame *frame, struct error *error) {
    const struct stream_options *options = &self->spec.options;
    const struct reader_facts *info = &self->reader->facts;
    const int max_fps = self->max_fps;
    /* Where a camera's timestamps make no sense, its frames' arrival gives the pace. */
    double rate = info->live ? 1 / fmax(frame->arrival - self->last_arrival, 1e-6) : info->frame_rate;
    self->last_arrival = frame->arrival;
    double pts = playback_advance(&self->playback, frame->pts, rate);
    playback_pass(&self->playback, frame->passed_seconds);
    if ((self->has_reached_end =
             options->input.end &&
             playback_has_reached(&self->playback, (double)options->input.end / DECIMAL_UNIT)))
        return 0;
    const bool is_early = !playback_has_reached(&self->playback, (double)options->input.start / DECIMAL_UNIT);
    self->has_begun |= !is_early;
    double arrival = info->live                       ? frame->arrival
                     : options->realtime && !is_early ? wait_for_turn(self)
                                                      : clock_monotonic();
    self->was_early = is_early;
    if (self->status.state != STREAM_RUNNING)
        begin_running(self, true);
    if (frame->after_gap)
        break_at_gap(self, frame);
    count_frame(self, frame);
    if (frame->second_field)
        return 0;
    if (max_fps && !playback_take(&self->playback, (double)max_fps / DECIMAL_UNIT))
        return 0;
    self->analysed++;
    if (self->config.on_picture && !is_early &&
        self->config.on_picture(self->config.context, self->status.frames - 1, self->playback.position,
                                frame) < 0)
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
        .is_early = is_early,
    };
    double deadline = self->status.live ? arrival + search_patience_seconds : INFINITY;
    return frame_queue_put(self->queue, &frame->luma, &stamp, deadline, error);
}

/* A frame goes from the queue to being the popped one, and then to those that are asked for. It is looked for
 * in the same order, so it cannot be missed. */
static int read_frame(struct stream *self, struct source_frame *frame, struct error *error) {
    struct wanted_frames *wanted = &self->reader->wanted;
    const int max_fps = self->max_fps;
    const bool is_sampled = max_fps && self->playback.started && !self->playback.rewound;
    self->reader->sampling =
        (struct sampling){playback_due_pts(&self->playback), is_sampled ? (double)DECIMAL_UNIT / max_fps : 0};
    wanted->count = 0;
    if ((wanted->is_on = self->keeps_pictures)) {
        wanted->from = self->status.frames;
        wanted->count = frame_queue_list_pending(self->queue, wanted->numbers,
                                                 MAX_WANTED_FRAMES - 1 - MAX_ASKED_PICTURES);
        wanted->numbers[wanted->count++] = self->popped_frame;
        pthread_mutex_lock(&self->lock);
        for (int i = 0; i < self->asked_count; i++)
            wanted->numbers[wanted->count++] = self->asked_frames[i];
        pthread_mutex_unlock(&self->lock);
    }
    return self->reader->ops->read(self->reader, frame, error);
}

/* `live` is left alone if the input does not open. A camera counts as running from its first frame. */
static int play_once(struct stream *self, bool *live, struct error *error) {
    struct reader *reader = self->reader;
    const struct reader_facts *facts = &reader->facts;
    report(self, LOG_LEVEL_DEBUG, "opening");
    int status = reader->ops->open(reader, error);
    if (status < 0)
        return status;
    /* Such as the playlist that a camera leaves when it stops, which has been played already. */
    if (self->was_live && !facts->live)
        return FAIL(error, EIO, "it has ended, and now serves a recording in place of live video");
    *live = self->was_live = facts->live;
    struct error line;
    error_format(&line, "opened as %s, in %s", facts->live ? "live video" : "a recording", facts->codec);
    report(self, LOG_LEVEL_DEBUG, line.text);
    warn_once(self, *facts->oddity, &self->oddity_logged, facts->oddity);
    if (!facts->live)
        begin_running(self, self->spec.options.realtime);
    struct source_frame frame;
    while ((status = read_frame(self, &frame, error)) > 0)
        if ((status = submit(self, &frame, error)) < 0 || self->has_reached_end)
            break;
    if (*facts->caveat)
        report(self, LOG_LEVEL_WARNING, facts->caveat);
    return status;
}

/* An outage is logged once, and again only if its cause becomes one that needs a person. */
static void wait_to_retry(struct stream *self, int status, const struct error *error,
                          struct attempt attempt) {
    double seconds = backoff_after(&self->backoff, attempt, av_get_random_seed() / 0x1p32);
    double due = clock_monotonic() + seconds;
    const char *cause = status < 0                          ? error->text
                        : self->reader->facts.is_named_pipe ? "its writer has closed the pipe"
                                                            : "the camera ended the stream";
    int kind = status == -EACCES || status == -EKEYREJECTED || attempt.crashed ? status : -EIO;
    const bool is_news = !self->logged_failure || (kind != -EIO && kind != self->logged_failure);
    struct error line;
    error_format(&line,
                 attempt.crashed         ? "%s; retrying alone in %.0f s"
                 : attempt.login_refused ? "%s; retrying in %.0f s"
                                         : "%s; retrying",
                 cause, seconds);
    report(self, is_news ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, line.text);
    if (is_news)
        self->logged_failure = kind;
    frame_queue_break(self->queue);
    set_state(self, STREAM_RETRYING, cause, due);
    sleep_until(self, due);
}

/* One frame is of use to a consumer that takes the pictures. */
static int check_length(const struct stream *self, struct error *error) {
    const int distance = self->distance;
    if (!self->has_begun)
        return FAIL(error, ENODATA, "it has no frame from start, at %g s, until %s",
                    (double)self->spec.options.input.start / DECIMAL_UNIT,
                    self->has_reached_end ? "end" : "its end");
    const bool long_enough = self->status.frames > (uint64_t)distance;
    if ((long_enough && self->analysed > 1) || self->config.on_picture)
        return 0;
    if (long_enough && self->max_fps)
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
        bool live = !url_local_path(self->spec.url) || url_device_path(self->spec.url);
        double start = clock_monotonic();
        uint64_t frames = self->status.frames;
        int status = play_once(self, &live, error);
        self->reader->ops->close(self->reader, status);
        const struct reader_facts *facts = &self->reader->facts;
        bool hopeless = status == -EPERM || status == -EINVAL || atomic_load(&self->cancelled);
        bool reconnects = options->input.reconnect || status == -READER_INTERRUPTED;
        if (status == 0 && options->loop && facts->repeatable && self->has_begun)
            playback_rewind(&self->playback);
        else if ((live || facts->is_named_pipe) && reconnects && !hopeless && !self->has_reached_end)
            wait_to_retry(self, status, error,
                          (struct attempt){clock_monotonic() - start, self->status.frames > frames,
                                           status == -EACCES, status == -READER_AT_FAULT});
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

/* The last events' pictures are in the worker, which is left after this. */
static void wait_for_pictures(struct stream *self) {
    self->is_drained = true;
    if (self->keeps_pictures)
        self->config.notify(self->config.context);
    pthread_mutex_lock(&self->lock);
    while (self->keeps_pictures && !atomic_load(&self->cancelled))
        pthread_cond_wait(&self->woken, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

static void *read_input(void *argument) {
    struct stream *self = argument;
    pthread_setname_np(pthread_self(), "mvec-read");
    ffmpeg_log_set_subject(&self->log_subject);
    struct error error = self->details.cause;
    int status = *error.text ? -EINVAL : play(self, &error);
    struct error unused;
    int finished = frame_queue_finish(self->queue, status < 0 ? &unused : &error);
    wait_for_pictures(self);
    self->reader->ops->finish(self->reader);
    if (self->status.frames)
        return_memory();
    bool failed = (status < 0 || finished < 0) && !atomic_load(&self->cancelled);
    if (failed)
        report(self, LOG_LEVEL_ERROR, error.text);
    set_state(self, failed ? STREAM_FAILED : STREAM_ENDED, failed ? error.text : "", 0);
    return NULL;
}

static void release(struct stream *self) {
    if (self->reader)
        self->reader->ops->destroy(self->reader);
    frame_queue_destroy(self->queue);
    analysis_settings_assign(&self->event_settings, NULL);
    analysis_settings_assign(&self->earlier_settings, NULL);
    pthread_cond_destroy(&self->woken);
    pthread_mutex_destroy(&self->lock);
    free(self->name);
    free(self);
}

static struct reader *create_reader(const struct stream *self) {
    const struct reader_config config = {self->spec.url,
                                         &self->spec.options.input,
                                         (double)self->max_fps / DECIMAL_UNIT,
                                         backend_info(engine_backend(self->engine))->gpu,
                                         self->config.file_threads,
                                         NULL};
    return self->config.workers ? reader_create_remote(self->config.workers, self->name, &config)
                                : reader_create_local(&config);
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
    self->max_fps = self->spec.options.max_fps;
    self->distance = self->spec.options.distance;
    self->name = strdup(config->name);
    error_format(&self->details.cause, "%s", config->refusal ? config->refusal : "");
    self->log_subject =
        (struct log_subject){config->name_in_log ? self->name : NULL,
                             {self->spec.url, self->spec.shown_url, &self->spec.options.input}};
    self->status = (struct stream_status){.epoch = config->epoch ? config->epoch : next_epoch(),
                                          .progress = NAN,
                                          .live = access_is_live(self->spec.url)};
    events_configure(&self->events, &self->spec.options.scene); /* lines have totals before the first field */
    self->queue = frame_queue_create(engine, &self->spec.options, config->notify, config->context);
    self->reader = create_reader(self);
    int code = self->name && self->queue && self->reader
                   ? pthread_create(&self->thread, NULL, read_input, self)
                   : ENOMEM;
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

int stream_read_luma(struct stream *stream, uint8_t *luma, struct error *error) {
    return picture_read(frame_queue_peek_picture(stream->queue), luma, error);
}

void stream_pop(struct stream *stream) {
    struct scene_facts facts;
    stream->popped_frame = stream->peeked.frame;
    analysis_settings_assign(&stream->earlier_settings, stream->event_settings);
    frame_queue_pop(stream->queue, &facts, &stream->event_settings);
    if (stream->event_settings != stream->earlier_settings)
        events_configure(&stream->events, &stream->event_settings->scene);
    events_feed(&stream->events, &stream->peeked, &facts);
}

bool stream_take_event(struct stream *stream, struct event *event) {
    if (events_take(&stream->events, event))
        return true;
    const bool goes_on = stream_status(stream).state == STREAM_RUNNING || frame_queue_has_more(stream->queue);
    if (!goes_on || stream->is_drained || atomic_load(&stream->cancelled))
        events_interrupt(&stream->events);
    return events_take(&stream->events, event);
}

const struct active_event *stream_active_event(const struct stream *stream, int zone) {
    return events_ongoing(&stream->events, zone);
}

const struct line_totals *stream_line_totals(const struct stream *stream) {
    return &stream->events.totals;
}

void stream_keep_pictures(struct stream *stream, bool keeps) {
    if (keeps == stream->keeps_pictures)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->keeps_pictures = keeps;
    pthread_cond_signal(&stream->woken);
    pthread_mutex_unlock(&stream->lock);
}

bool stream_is_drained(struct stream *stream) {
    return stream->is_drained;
}

int stream_ask_picture(struct stream *stream, const struct picture_ask *ask, struct error *error) {
    if (atomic_load(&stream->cancelled))
        return FAIL(error, ECANCELED, "the stream was stopped");
    if (stream->asked_count == MAX_ASKED_PICTURES)
        return FAIL(error, EBUSY, "%d other pictures of the stream are being encoded", MAX_ASKED_PICTURES);
    const int socket = stream->reader->ops->ask_picture(stream->reader, ask, error);
    pthread_mutex_lock(&stream->lock);
    if (socket >= 0)
        stream->asked_frames[stream->asked_count++] = ask->frame;
    pthread_mutex_unlock(&stream->lock);
    return socket;
}

void stream_release_picture(struct stream *stream, uint64_t frame) {
    int place = 0;
    pthread_mutex_lock(&stream->lock);
    while (stream->asked_frames[place] != frame)
        place++;
    stream->asked_frames[place] = stream->asked_frames[--stream->asked_count];
    pthread_mutex_unlock(&stream->lock);
}

static bool is_recent(double time) {
    return time != 0 && clock_monotonic() - time < clock_scaled(overload_seconds);
}

/* If both drop frames, the decoder is named, as a cheaper search alone would seldom be enough. */
static enum overload overload_of(const struct stream *self) {
    return is_recent(self->skipped_at)                      ? OVERLOAD_DECODER
           : is_recent(frame_queue_dropped_at(self->queue)) ? OVERLOAD_SEARCH
                                                            : OVERLOAD_NONE;
}

struct stream_status stream_status_in_detail(struct stream *stream, struct stream_details *details) {
    pthread_mutex_lock(&stream->lock);
    struct stream_status status = stream->status;
    status.overload = overload_of(stream);
    if (details)
        *details = stream->details;
    pthread_mutex_unlock(&stream->lock);
    if (details)
        details->health = stream->reader->ops->health(stream->reader);
    status.dropped += frame_queue_dropped(stream->queue);
    const struct input_traffic *traffic = stream->reader->traffic;
    status.bytes = traffic->bytes;
    status.bits_per_second = traffic->bits_per_second;
    status.packets = traffic->packets;
    status.packets_lost = traffic->packets_lost;
    return status;
}

struct stream_status stream_status(struct stream *stream) {
    return stream_status_in_detail(stream, NULL);
}

const struct stream_spec *stream_spec(const struct stream *stream) {
    return &stream->spec;
}

int stream_configure(struct stream *stream, const struct stream_options *options, struct error *error) {
    const int status = frame_queue_configure(stream->queue, options, error);
    if (status < 0)
        return status;
    struct stream_options *own = &stream->spec.options;
    own->search = options->search;
    own->scene = options->scene;
    own->log_level = options->log_level;
    stream->distance = own->distance = options->distance;
    stream->max_fps = own->max_fps = options->max_fps;
    return 0;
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
    stream->reader->ops->cancel(stream->reader);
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
