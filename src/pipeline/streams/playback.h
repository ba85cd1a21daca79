/* A stream's timeline: where each frame falls, for playing it in real time, again and again, or at a capped
 * rate. Starts zeroed. One thread. */
#pragma once

#include <stdbool.h>

struct playback {
    bool started, rewound;
    double position;   /* seconds from the first frame to the latest */
    double origin;     /* the position at which this pass over the file began */
    double last_pts;   /* as reported; NAN if the latest frame had none */
    double pts_offset; /* keeps pts rising from one pass to the next */
    double next_due;   /* the position from which a capped stream takes a frame again */
};

/* Moves to the next frame, and returns its pts on the timeline. Either argument may be NAN. */
double playback_advance(struct playback *playback, double pts, double frame_rate);

/* Says that so much video was passed over before the latest frame, which is the first of its pass. */
void playback_pass(struct playback *playback, double seconds);

/* Whether the latest frame is at least so many seconds into its pass. */
bool playback_has_reached(const struct playback *playback, double seconds);

/* Whether to take the latest frame, if no more than `rate` are to be taken in a second. */
bool playback_take(struct playback *playback, double rate);

/* From when playback_take() will take a frame again, by the video's own timestamps; or NAN. */
double playback_due_pts(const struct playback *playback);

/* The next frame is the file's first again. */
void playback_rewind(struct playback *playback);
