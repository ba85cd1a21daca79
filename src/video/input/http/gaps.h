/* Finds where a playlist's segments are missing. FFmpeg passes over them with a message, but gives that while
 * earlier packets are still to come, so the timestamps must show the place. One thread. */
#pragma once

#include "video/ffmpeg_log.h"

#include <libavformat/avformat.h>

struct gap_count {
    uint64_t gaps;
    uint64_t frames; /* that they would have held, going by the rate before each */
};

/* Starts zeroed. */
struct gaps {
    struct gap_count found;
    uint64_t reported; /* runs of missing segments */
    bool started;
    double last_time, step;
    double last_key_time, key_interval; /* the latter is 0 until there have been two */
    double watch_seconds;               /* of video, in which a jump is still taken for a gap */
};

/* Whether what has just been opened is empty, or a web page, which FFmpeg would pass over in silence. */
bool gaps_is_no_segment(AVIOContext *opened);

/* Call for each packet of the video. */
void gaps_note_packet(struct gaps *gaps, struct ffmpeg_log *log, const AVPacket *packet, AVRational unit);

/* Call at the end. Whether segments were missing that no packet precedes, or none follows. */
bool gaps_at_either_end(const struct gaps *gaps, const struct ffmpeg_log *log);
