/* libmvec: the client library of mvecd, the motion-estimation daemon.
 *
 *     mvec_client *client;
 *     mvec_message *message;
 *     if (mvec_connect(NULL, &client) < 0 || mvec_subscribe(client, NULL, MVEC_AUTO) < 0)
 *         return puts(mvec_error());
 *     while (mvec_next(client, -1, &message) > 0) {
 *         const mvec_field *field = mvec_message_field(message);
 *         if (field)
 *             use(mvec_field_vectors(field), field->cols, field->rows);
 *         mvec_message_free(message);
 *     }
 *     mvec_close(client);
 *
 * Build with `pkg-config --cflags --libs mvec`. That links -lmvec-client, as -lmvec is a part of glibc.
 *
 * Errors:  a function that fails returns a negative errno value, and mvec_error() says why.
 * Threads: one thread at a time may use a client and its contexts. Messages do not depend on their client,
 * and can be passed to other threads. The library starts no threads and raises no SIGPIPE. After a fork, only
 * one of the two processes may go on using a client. */
#ifndef MVEC_H
#define MVEC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mvec_client mvec_client;
typedef struct mvec_context mvec_context;
typedef struct mvec_denoiser mvec_denoiser;
typedef struct mvec_message mvec_message;

/* In quarter pixels. The block at p matches the reference frame at p + (dx, dy); x runs right and y down, so
 * an object that moves right has a negative dx. */
typedef struct mvec_vector {
    int16_t dx, dy;
} mvec_vector;

/* The library's release, such as "0.1.0". */
const char *mvec_version(void);

/* The cause of this thread's last failure, for people. */
const char *mvec_error(void);

/* The daemon's code for it, such as "unknown_stream", or "" if the daemon did not report it. */
const char *mvec_error_code(void);

/* ---- Connecting ---- */

/* Connects and shakes hands. If `path` is NULL, tries $MVEC_SOCKET if that is set, and otherwise the user's
 * daemon and then the system's. */
int mvec_connect(const char *path, mvec_client **client);

/* The same, but if neither `path` nor $MVEC_SOCKET names a daemon and none can be reached, it starts one for
 * this client alone. That is the mvecd beside the program, or in $PATH. It ends with mvec_close(), or with
 * the program. */
int mvec_connect_or_start(const char *path, mvec_client **client);

/* The path that it is connected to. */
const char *mvec_socket(const mvec_client *client);

/* Close its contexts first. Accepts NULL. */
void mvec_close(mvec_client *client);

/* ---- Requests ----
 * Each waits up to 30 s for its reply. Messages that arrive meanwhile are kept for mvec_next(); once 256 MiB
 * of them is unread, requests fail with -ENOBUFS. A request that the daemon refuses fails with -EREMOTEIO,
 * and the connection stays usable. */

enum mvec_delivery {
    MVEC_AUTO,     /* lossless on files; on live streams latest, once you are 32 fields behind */
    MVEC_LATEST,   /* if you fall behind, you get the newest field, and an MVEC_GAP counts the others */
    MVEC_LOSSLESS, /* a file waits for you; if you hold others up, or a camera outruns you, you are cut off */
    MVEC_PASSIVE   /* as MVEC_LATEST, but a file plays only while it has another kind of subscriber */
};

/* `streams` ends with NULL. A NULL list means all streams, including those added later. */
int mvec_subscribe(mvec_client *client, const char *const *streams, enum mvec_delivery delivery);

/* The same for MVEC_EVENTs, with or without the fields. Events are never dropped, and may overtake fields.
 * Either call replaces an earlier subscription to a stream.
 *
 * Every "motion_start" gets its "motion_end". Where the daemon cannot send the end, the library makes it:
 * when the connection is lost, when you unsubscribe, and when you replace the subscription with one for
 * fields alone. Such an end has `interrupted` set and the current `time`, its `duration` runs until then, and
 * its other members are those of the start. */
int mvec_subscribe_events(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                          int with_fields);

/* The same for fields that have their objects and no vectors, with or without the events. */
int mvec_subscribe_objects(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                           int with_events);

/* As mvec_subscribe_events(), with the picture of the frame that decided each event; see
 * mvec_message_picture(). Without the right to see pictures, it fails with the code "forbidden". */
int mvec_subscribe_pictures(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                            int with_fields);

enum mvec_picture_format { MVEC_JPEG, MVEC_PNG };

/* Gives a message to free, whose mvec_message_picture() is the stream's newest frame. `max_width` is 0 for
 * the full size. `frame` is -1, or a frame to prefer if the daemon still has it. If the stream has no frame
 * to show, it fails with the code "no_picture". */
int mvec_snapshot(mvec_client *client, const char *stream, enum mvec_picture_format format, int max_width,
                  int64_t frame, mvec_message **message);

int mvec_unsubscribe(mvec_client *client, const char *const *streams);

/* `options` is NULL, or "key=value" strings that end with NULL. The daemon opens `url` itself, so give a
 * file's absolute path. This returns before it is opened: a failure shows in the status and as MVEC_END. */
int mvec_add(mvec_client *client, const char *name, const char *url, const char *const *options);
int mvec_remove(mvec_client *client, const char *name);

/* Has the daemon read its config file and password files again. Unless `json` is NULL, it receives what
 * changed, as JSON text to release with free(). A bad file fails with the code "bad_config". */
int mvec_reload(mvec_client *client, char **json);

/* The daemon's status as JSON text. Release it with free(). */
int mvec_status(mvec_client *client, char **json);

/* Any request of the protocol, as a JSON object without its "id". Unless `result` is NULL, it receives JSON
 * text to release with free(). */
int mvec_request(mvec_client *client, const char *json, char **result);

/* ---- Frames of your own ----
 * A context holds frames of one size in numbered slots, and searches any against any other. See
 * docs/encoders.md.
 *
 * mvec_put() and mvec_search() return once they are sent. They take effect in the order of the calls, and
 * each gets one MVEC_REPLY from mvec_next(), in that order, with its `tag`. A refusal arrives that way too.
 * When the daemon has enough to do they block, until 30 s pass without a reply. */

/* `options` is NULL, or "key=value" strings that end with NULL: method, block, range, subpel, preset, lambda,
 * confidence, occlusion and activity. `memory_size` is that of the shared memory, or 0 for none. */
int mvec_context_open(mvec_client *client, int width, int height, int slots, size_t memory_size,
                      const char *const *options, mvec_context **context);

/* The same for frames that are not 8-bit luma alone, or are to be filtered. `format` is gray, yuv420p,
 * yuv422p or yuv444p, or one of those followed by 10le. Such a frame is its planes one after another, and if
 * it has chroma, with no gaps between the rows. A stride counts bytes. SADs are always in levels of 8 bits.
 */
int mvec_context_open_format(mvec_client *client, int width, int height, const char *format, int slots,
                             size_t memory_size, const char *const *options, mvec_context **context);

/* The shared memory, aligned to a page, or NULL. It is yours to lay out, until the context is closed. If the
 * daemon cuts you off, it may be cleared; if the daemon stops or dies, it is not. */
uint8_t *mvec_context_memory(const mvec_context *context);

/* Fills a slot with 8-bit luma. `luma` is its top row, and `stride` may be negative. A frame in the shared
 * memory is read from there: leave it alone until the reply. Any other is copied before this returns. */
int mvec_put(mvec_context *context, int slot, const uint8_t *luma, ptrdiff_t stride, uint64_t tag);

/* Asks for the motion of `slot` against each of `references`. `blocks` is sizes joined as in 8 | 16 | 32, or
 * 0 for the option's. `options` override the context's for this search. The reply has the fields of the first
 * reference, from the smallest block up, then those of the next. Their `frame` and `ref` are slots. */
int mvec_search(mvec_context *context, int slot, const int *references, int reference_count, unsigned blocks,
                const char *const *options, uint64_t tag);

/* As `blocks`, with method=full: all partitions of 64x64 blocks, from one pass over each window. A reference
 * then has ten fields: 8x8, 16x8, 8x16, 16x16, 32x16, 16x32, 32x32, 64x32, 32x64 and 64x64. */
#define MVEC_PARTITIONS 0x80000000U

typedef struct mvec_guide {
    /* NULL, or one for each block in raster order; with MVEC_PARTITIONS, for each block of 64x64. A block's
     * window is centred on its predictor, and `lambda` is charged for the distance from it. They are copied.
     */
    const mvec_vector *predictors;
    size_t predictor_count;
    /* All zero, or pixels. Blocks that do not touch it are not searched, and get a SAD of UINT32_MAX. */
    struct {
        int32_t x, y, width, height;
    } region;
} mvec_guide;

/* As mvec_search(), for method=full. */
int mvec_search_guided(mvec_context *context, int slot, const int *references, int reference_count,
                       unsigned blocks, const mvec_guide *guide, const char *const *options, uint64_t tag);

/* Zeros give the defaults. */
typedef struct mvec_filter_options {
    double strength; /* a factor of up to 4 on the noise that the filter measures (1) */
    /* Or, for an encoder that knows its quantiser: a noise to assume, in levels of 8 bits, up to 32. Frames
     * are then only averaged over time, and not smoothed. */
    double tolerance;
    int ignores_motion; /* 1 to filter along zero vectors, as a control in measurements */
} mvec_filter_options;

/* Asks for the frame in `slot`, filtered along its motion against up to 16 `references`. It is at `output`,
 * which is in the shared memory at a multiple of 4, once the reply has come. `options` may be NULL. */
int mvec_filter(mvec_context *context, int slot, const int *references, int reference_count,
                const mvec_filter_options *options, uint8_t *output, uint64_t tag);

/* Does not wait: what was already asked still gets its replies. Accepts NULL. */
void mvec_context_close(mvec_context *context);

/* ---- Denoising a video ----
 * A denoiser keeps a context's slots for you. Send it a frame, receive until that returns 0, and so on. At
 * the end, send NULL and receive the rest; another sequence may then follow. Frames come out in order, and
 * none is ever lost. */

/* Zeros give the defaults. */
typedef struct mvec_denoiser_options {
    int references; /* on each side of a frame, up to 8 (2) */
    int is_causal; /* 1 to use twice as many earlier frames and no later ones, so that each frame comes out at
                      once */
    int is_live; /* 1 to wait for each frame as soon as its references are there; otherwise several are worked
                    on at once */
    mvec_filter_options filter;
} mvec_denoiser_options;

/* `format` is as for mvec_context_open_format(). `options` may be NULL. The client must serve nothing else
 * meanwhile. */
int mvec_denoiser_open(mvec_client *client, int width, int height, const char *format,
                       const mvec_denoiser_options *options, mvec_denoiser **denoiser);

/* For the frames that are not yet being filtered. */
void mvec_denoiser_adjust(mvec_denoiser *denoiser, const mvec_filter_options *options);

/* Copies the frame's one or three planes, whose strides count bytes. Fails only with -EAGAIN, if a frame is
 * ready to be received. */
int mvec_denoiser_send(mvec_denoiser *denoiser, const uint8_t *const *planes, const ptrdiff_t *strides);

enum { MVEC_FILTERED = 1, MVEC_UNFILTERED = 2 };

/* Returns 0 if it needs to be sent more. Otherwise it waits for the next frame, whose planes have no gaps and
 * last until the next call on the denoiser. Once the daemon has failed, frames come out MVEC_UNFILTERED, and
 * mvec_error() says why. */
int mvec_denoiser_receive(mvec_denoiser *denoiser, const uint8_t **frame);

/* Accepts NULL. */
void mvec_denoiser_close(mvec_denoiser *denoiser);

/* ---- Receiving ---- */

/* Waits up to `timeout_ms` for a message: 0 does not wait, and -1 waits for ever. Returns 1 with a message to
 * free, 0 if there is none yet, -EINTR after a signal, or -ECONNRESET once the daemon has gone or has cut
 * this client off. The ends of any events that were under way come before that error. */
int mvec_next(mvec_client *client, int timeout_ms, mvec_message **message);

/* A descriptor for poll(), epoll or any event loop. It is readable whenever mvec_next() has work to do.
 * Do not read from it or close it. */
int mvec_fd(const mvec_client *client);

/* Later releases add types: skip those that you do not know. */
enum mvec_message_type {
    MVEC_OTHER, /* a notice that this library does not know; see mvec_message_json() */
    MVEC_FIELD,
    MVEC_START, /* a subscription to a stream has begun */
    MVEC_GAP,   /* fields were dropped for this subscriber */
    MVEC_END,   /* the stream has ended, failed or been removed */
    MVEC_REPLY, /* to mvec_put() or mvec_search() */
    MVEC_EVENT
};

/* With a `subpel` of 8 or 16: what to add to a vector, in sixteenths of a pixel. */
typedef struct mvec_remainder {
    int8_t dx, dy;
} mvec_remainder;

/* Only the library creates these, and later releases add members at the end. Do not pass it a copy. */
typedef struct mvec_field {
    const char *stream;
    uint64_t epoch;      /* rises whenever `frame` starts again from 0 */
    uint64_t frame, ref; /* the two frames, counted from 0 in display order */
    uint64_t dropped;    /* frames that the daemon has dropped from the stream in this epoch */
    double pts, ref_pts; /* seconds in the stream, or NAN */
    double time;         /* Unix seconds of the frame's arrival */
    int32_t width, height;
    int32_t rotation; /* degrees clockwise to turn the picture for display */
    int32_t block, cols, rows;
    double capture_time; /* Unix seconds by the camera's own clock, or NAN */
    int32_t suspect;     /* 1 if either frame may be damaged, as after lost packets */
    double decoded_time; /* Unix seconds at which the frame was decoded and due */
    int32_t cut;         /* 1 if the frame is the first of a new shot */
    /* The background's map from this frame to the reference: pixels at the centre, a factor, and degrees
     * clockwise. All are NAN where it is not known. */
    struct {
        double dx, dy, scale, angle;
    } camera;
    int32_t cut_unknown;  /* 1 if no cut was looked for, as in a context; `cut` is then 0 */
    int32_t block_height; /* `block` is then the width; they differ only in partitions */
} mvec_field;

/* Something that moves, or has lately stopped. See docs/objects.md. */
typedef struct mvec_object {
    uint64_t id; /* from 1; no other object of the stream's epoch has it */
    struct {
        int32_t x, y, width, height;
    } box;
    float vx, vy;   /* pixels a second, the way that it goes */
    float age;      /* seconds since it first appeared */
    uint32_t zones; /* a bit for each zone that it is in; mvec_field_zone() names them */
} mvec_object;

/* See docs/events.md. Later releases add kinds, and members at the end. */
typedef struct mvec_event {
    const char *kind; /* "motion_start", "motion_end", "cut" or "line_cross" */
    const char *stream;
    const char *zone; /* NULL for a crossing; and for a cut, which has zeros from `box` on */
    uint64_t epoch, frame;
    double pts, time;
    int32_t width, height; /* of the frame */
    struct {
        int32_t x, y, width, height;
    } box;
    double speed;        /* pixels a second, without the camera's own motion */
    double direction;    /* degrees clockwise: 0 is to the right, and 90 down */
    double duration;     /* of an end: seconds from the start until the last motion */
    int32_t interrupted; /* of an end: 1 if the video or the subscription stopped before the zone was quiet */
    int32_t replayed; /* of a start: 1 if it happened before you subscribed; you may have seen it already */
    uint64_t object;  /* the id of the object, or 0 */
    const char *line, *side; /* of a crossing: the line's name, and "left" or "right"; otherwise NULL */
} mvec_event;

/* A frame in colour, the way up that it was decoded. Later releases add members at the end. */
typedef struct mvec_picture {
    const uint8_t *data; /* a JPEG or PNG file */
    size_t size;
    uint64_t epoch, frame;
    int32_t width, height;
    int32_t rotation;    /* degrees clockwise to turn it for display */
    double pixel_aspect; /* a pixel's width over its height, as it is displayed */
} mvec_picture;

/* What these return lasts until the message is freed. They give NULL or 0 where they do not apply. */
enum mvec_message_type mvec_message_type(const mvec_message *message);
const char *mvec_message_stream(const mvec_message *message);
const mvec_field *mvec_message_field(const mvec_message *message);
const mvec_event *mvec_message_event(const mvec_message *message);
/* Of a snapshot, or of an event. If an event has none, "picture_error" in its JSON says why. */
const mvec_picture *mvec_message_picture(const mvec_message *message);
uint64_t mvec_message_lost(const mvec_message *message);     /* of an MVEC_GAP */
const char *mvec_message_error(const mvec_message *message); /* of an MVEC_END or MVEC_REPLY that failed */
const char *mvec_message_json(const mvec_message *message);  /* of anything but a field */

/* Of an MVEC_REPLY. The code is as mvec_error_code() gives it, and fields are counted from 0. */
uint64_t mvec_message_tag(const mvec_message *message);
const char *mvec_message_error_code(const mvec_message *message);
int mvec_message_field_count(const mvec_message *message);
const mvec_field *mvec_message_field_at(const mvec_message *message, int index);

/* cols x rows entries, in raster order. They are NULL only after mvec_subscribe_objects(). */
const mvec_vector *mvec_field_vectors(const mvec_field *field);
const uint32_t *mvec_field_sad(const mvec_field *field);
/* NULL unless `subpel` is 8 or 16. */
const mvec_remainder *mvec_field_remainders(const mvec_field *field);
/* From 0 for a guess to 255 for a sure vector; NULL unless the stream has confidence=yes. */
const uint8_t *mvec_field_confidence(const mvec_field *field);
/* 1 where the reference does not show the block, and otherwise 0; NULL without occlusion=yes. */
const uint8_t *mvec_field_occlusion(const mvec_field *field);
/* Each block's SAD against its own mean; NULL without activity=yes. */
const uint32_t *mvec_field_activity(const mvec_field *field);

/* NULL unless the stream has objects=yes, or you subscribed to objects. `count` may then still be 0. */
const mvec_object *mvec_field_objects(const mvec_field *field, int *count);
/* The name of the zone that has the bit `1 << bit` in an object's `zones`, or NULL after the last. */
const char *mvec_field_zone(const mvec_field *field, int bit);

/* Makes a message from a copy of its bytes on the wire, prefix included. */
int mvec_message_decode(const void *bytes, size_t size, mvec_message **message);

/* Accepts NULL. */
void mvec_message_free(mvec_message *message);

#ifdef __cplusplus
}
#endif

#endif
