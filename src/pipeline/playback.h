/* A file's timeline: where each frame falls when the file is played in real time, or again and again.
 * Starts zeroed. One thread. */
#pragma once

#include <stdbool.h>

struct playback {
    bool started, rewound;
    double position;   /* seconds from the first frame to the latest */
    double last_pts;   /* as reported; NAN if the latest frame had none */
    double pts_offset; /* keeps pts rising from one pass to the next */
};

/* Moves to the next frame, and returns its pts on the timeline. Either argument may be NAN. */
double playback_advance(struct playback *playback, double pts, double frame_rate);

/* The next frame is the file's first again. */
void playback_rewind(struct playback *playback);
