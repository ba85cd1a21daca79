/* A camera's own clock, from the RTCP reports that FFmpeg passes on. Starts zeroed. One thread. */
#pragma once

#include <libavformat/avformat.h>
#include <stdbool.h>

struct camera_clock {
    double offset; /* from pts to Unix seconds; 0 until there has been a report */
    double held;   /* what the packet before said of this one, or 0 */
};

/* Call for every packet. Returns its Unix seconds, or NAN. `parsed` says that it came through a parser. */
double camera_clock_read(struct camera_clock *clock, const AVPacket *packet, AVRational unit, bool parsed);
