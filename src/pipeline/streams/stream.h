/* One input, read on a thread of its own, and its fields. A camera that is away is tried
 * again for ever. All calls belong to the consumer's
 * thread, and only stream_destroy() can block. */
#pragma once

#include "pipeline/engine.h"
#include "pipeline/streams/stream_spec.h"
#include "scene/events.h"
#include "video/reader.h"

struct stream;
struct worker_pool;

struct stream_config {
    const char *name; /* in fields */
    const struct stream_spec *spec;
    struct worker_pool *workers; /* NULL to decode in this process */
    const char *refusal;         /* if set, the stream only fails with this */
    uint64_t epoch;              /* 0 for a new one */
    bool name_in_log;            /* errors always give the URL; this puts the name before it */
    int file_threads;            /* to decode a file, by default; 0 for as many as there are cores */
    /* Says that a field may be ready, or the state may have changed. Any thread; must not call back. */
    void (*notify)(void *context);
    /* If set, is shown each frame that is to be searched, on the reader's thread. It may fail for want of
     * memory. It does not go with workers. */
    int (*on_picture)(void *context, uint64_t number, double clock, const struct source_frame *frame);
    void *context;
};

enum stream_state { STREAM_CONNECTING, STREAM_RUNNING, STREAM_RETRYING, STREAM_ENDED, STREAM_FAILED };

/* What has had to drop frames lately. */
enum overload { OVERLOAD_NONE, OVERLOAD_DECODER, OVERLOAD_SEARCH, OVERLOADS };

extern const char *const overload_names[OVERLOADS]; /* NULL for none */

struct stream_status {
    enum stream_state state; /* ended or failed only once the last field has been taken */
    bool live;               /* it drops frames, where a file would wait for its consumer */
    bool repeatable;         /* starting it again would give the same video */
    uint64_t epoch, frames, dropped;
    enum overload overload;
    uint64_t reconnections;
    uint64_t bytes, bits_per_second; /* of video; the latter is 0 unless it is live and flowing */
    uint64_t packets, packets_lost;  /* of RTP */
    double retry_at;                 /* if retrying: when the latest wait ends, on the monotonic clock */

    /* Of the latest frame; zero until there is one. */
    int width, height;
    double progress; /* from 0 to 1, or NAN */
    bool suspect;
};

/* A text is empty where there is nothing to say. */
struct stream_details {
    struct error cause;                                  /* if it is retrying or has failed */
    char codec[32], transport[32], software_reason[160]; /* of the latest frame, as its reader gave them */
    struct reader_health health;
};

/* The stream logs its own failures. */
int stream_start(struct engine *engine, const struct stream_config *config, struct stream **stream,
                 struct error *error);

/* A file is opened at once, so that a bad one fails early, but it is not decoded until this is called. */
void stream_play(struct stream *stream);

/* The next field, which lasts until stream_pop() or stream_cancel(). */
bool stream_peek(struct stream *stream, struct field *field);
/* Between the two: copies out the luma of that field's frame. */
int stream_read_luma(struct stream *stream, uint8_t *luma, struct error *error);
void stream_pop(struct stream *stream);

/* Take all events after each stream_pop(), and whenever the state may have changed. Once the video has
 * stopped or the stream is cancelled, they end all that has started. Their strings last until the next
 * stream_pop(). */
bool stream_take_event(struct stream *stream, struct event *event);

/* What is going on in a zone, counted from 0 up to MAX_ZONES, or NULL. */
const struct active_event *stream_active_event(const struct stream *stream, int zone);

/* Of this epoch, as far as the fields have been popped. */
const struct line_totals *stream_line_totals(const struct stream *stream);

/* For a stream that has workers. While pictures are kept, one can be had of the frame whose field was popped
 * last, and the stream does not end: it is only drained, and its events end. */
void stream_keep_pictures(struct stream *stream, bool keeps);
bool stream_is_drained(struct stream *stream);

enum { MAX_ASKED_PICTURES = 16 };

/* Returns a socket, as a reader's ask_picture() does. The frame is then kept until it is released. */
int stream_ask_picture(struct stream *stream, const struct picture_ask *ask, struct error *error);
void stream_release_picture(struct stream *stream, uint64_t frame);

struct stream_status stream_status(struct stream *stream);
struct stream_status stream_status_in_detail(struct stream *stream, struct stream_details *details);

const struct stream_spec *stream_spec(const struct stream *stream);

/* Takes the options that need no restart, from the next frame on. Fails for want of memory. */
int stream_configure(struct stream *stream, const struct stream_options *options, struct error *error);

/* Ends the wait of a stream that is retrying. */
void stream_hurry(struct stream *stream);

/* Asks the stream to end now. */
void stream_cancel(struct stream *stream);

/* Cancels the stream and waits for its thread, which takes no time once it has ended or failed. */
void stream_destroy(struct stream *stream);
