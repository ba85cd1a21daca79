/* A URL in, the packets of its main video stream out. One thread at a time. */
#pragma once

#include "options/options.h"
#include "video/input/history.h"
#include "video/input/http/gaps.h"

#include <libavformat/avformat.h>
#include <stdatomic.h>

struct demuxer;

/* What it points to must outlast the demuxer. */
struct demuxer_config {
    const char *url;
    const struct input_options *input;
    struct input_history *history;
    double snapshot_rate; /* how often a second to ask a URL that gives one picture; 0 for the default */
    const atomic_bool *cancelled;
};

struct demuxer_info {
    const AVCodecParameters *codec;     /* only until the first read */
    AVRational unit;                    /* of timestamps */
    bool live;                          /* it arrives at its own pace */
    bool segmented;                     /* it is live, but comes several seconds at a time */
    bool timeless;                      /* it is live, and has no timestamps of its own */
    bool repeatable;                    /* opening it again gives the same video */
    int rotation;                       /* degrees clockwise */
    AVRational pixel_aspect;            /* by the container, which overrides the codec; 0 if unknown */
    double frame_rate, start, duration; /* NAN where unknown */
    const char *caveat;                 /* set at a clean end that may not be the real one; never freed */
};

/* What is known of a packet beyond its bytes. */
struct packet_facts {
    double arrival;           /* monotonic seconds */
    double capture_time;      /* Unix seconds by the camera's clock, or NAN */
    uint64_t skipped;         /* packets just before it that were given up to save time */
    struct gap_count missing; /* up to it, from a playlist */
    bool damaged;             /* some of it, or something just before it, may have been lost */
    bool follows_loss;        /* packets are missing before it, even if it needs none of them */
    bool keyframe_expected;   /* the stream has had keyframes at intervals, and the next is not overdue */
};

/* Calls fail with -ECANCELED soon after another thread sets `*cancelled`. This one fails with -EACCES if the
 * login is refused, and with -EPERM or -EINVAL if trying again cannot help. `url` and `input` must outlast
 * it.
 */
int demuxer_open(const struct demuxer_config *config, struct demuxer **demuxer, struct error *error);
const struct demuxer_info *demuxer_info(const struct demuxer *demuxer);

/* Returns 1 with a packet, 0 at a clean end, or an error, which a truncated input gives at its end. */
int demuxer_read(struct demuxer *demuxer, AVPacket *packet, struct packet_facts *facts, struct error *error);

/* Call with the status with which its video has ended. A file that is still being written fails with that as
 * the cause, which may take two seconds to tell. */
int demuxer_check_finished(struct demuxer *demuxer, int status, struct error *error);

/* Makes reads fail soon. Any thread. */
void demuxer_interrupt(struct demuxer *demuxer);

void demuxer_close(struct demuxer *demuxer);
