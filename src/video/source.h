/* A URL in, luma planes out: one connection, or one pass over a file. Calls block, and belong to the thread
 * that opened the source. An error gives the cause only; the caller names the input. */
#pragma once

#include "base/plane.h"
#include "options/options.h"
#include "video/decode/handover.h"
#include "video/decode/skipping.h"
#include "video/input/history.h"

#include <stdatomic.h>

struct source;
struct gpu_device;

/* For a source that shares the machine with others, and is watched. */
struct source_supervision {
    /* If turns are needed, the two calls come before and after each packet of live video that is decoded in
     * software. */
    bool needs_turns;
    void (*take_turn)(struct source_supervision *supervision);
    void (*end_turn)(struct source_supervision *supervision);
    struct nvdec_broker broker;
    /* Any thread may read these. */
    _Atomic uint64_t calls;      /* odd while a call to the decoder is under way */
    _Atomic double longest_call; /* the seconds of a core after which that call has hung */
};

/* What it points to must outlast the source. */
struct source_config {
    const char *url;
    const struct input_options *input;
    struct input_history *history;
    double max_fps;               /* which is also how often a snapshot is asked for; 0 for no cap */
    const struct gpu_device *gpu; /* where frames may be decoded, or NULL */
    int file_threads;             /* to decode a file, by default; 0 for as many as there are cores */
    const atomic_bool *cancelled; /* calls fail with -ECANCELED soon after another thread sets it */
    struct source_supervision *supervision; /* or NULL */
    struct handover *handover;
    const struct sampling *sampling; /* it may change between reads */
};

struct source_info {
    bool live;          /* it arrives at its own pace, and cannot wait */
    bool repeatable;    /* opening it again gives the same video */
    double frame_rate;  /* NAN if unknown */
    const char *codec;  /* never freed */
    const char *caveat; /* set at a clean end that may not be the real one; never freed */
};

struct source_frame {
    struct luma luma;              /* lasts until the next call */
    const struct AVFrame *picture; /* in colour; likewise */
    double pts;                    /* seconds, or NAN */
    double arrival;                /* monotonic seconds */
    double backlog;                /* seconds since the newest packet that the decoder has had arrived */
    double capture_time;           /* Unix seconds by the camera's clock, or NAN */
    double progress;               /* from 0 to 1, or NAN */
    int rotation;                  /* degrees clockwise */
    double pixel_aspect;           /* a pixel's width over its height, as it is displayed */
    uint64_t skipped;              /* frames just before it that there was no time to decode */
    uint64_t missing;              /* frames just before it that a playlist did not deliver */
    uint64_t unwanted;             /* frames just before it that the sampling had no use for */
    uint64_t passed;       /* frames before it that lie before the option `start`, and were not decoded */
    double passed_seconds; /* how long those last */
    bool after_gap;        /* some of a playlist is missing just before it */
    bool second_field;     /* it is the other half of an interlaced frame, and lies half a line off */
    bool key, refreshed;   /* it is a keyframe; intra refresh has just made it whole */
    bool suspect;          /* there has been damage since the last whole keyframe */
    const char *software_reason; /* NULL if NVDEC decoded it; never freed */
};

/* How far the frame's number is from the last one's. */
static inline uint64_t source_frame_step(const struct source_frame *frame) {
    return frame->skipped + frame->missing + frame->unwanted + frame->passed + 1;
}

/* Fails with -EACCES if the login is refused, and with -EPERM or -EINVAL if trying again cannot help. */
int source_open(const struct source_config *config, struct source **source, struct error *error);

struct source_info source_info(const struct source *source);

/* Returns 1 with a frame, 0 at the end, or an error. All that can be decoded comes before an error. */
int source_read(struct source *source, struct source_frame *frame, struct error *error);

void source_close(struct source *source);
