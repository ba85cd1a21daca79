#include "pipeline/streams/playback.h"

#include <math.h>

enum {
    FALLBACK_FRAME_RATE = 25,
    /* A longer step is a jump in the timestamps, not a wait. */
    MAX_STEP_SECONDS = 10,
};

double playback_advance(struct playback *playback, double pts, double frame_rate) {
    double nominal = 1 / (isnan(frame_rate) ? FALLBACK_FRAME_RATE : frame_rate);
    if (playback->rewound && !isnan(playback->last_pts - pts))
        playback->pts_offset = playback->last_pts + nominal - pts;
    pts += playback->pts_offset;
    double step = pts - playback->last_pts;
    if (playback->started)
        playback->position += step > 0 && step <= MAX_STEP_SECONDS ? step : nominal;
    if (playback->rewound)
        playback->origin = playback->position;
    playback->started = true;
    playback->rewound = false;
    playback->last_pts = pts;
    return pts;
}

/* Containers round their timestamps, often to a millisecond. The odd digits keep frames off the very
 * boundary. */
static const double slack_seconds = 0.00103;

void playback_pass(struct playback *playback, double seconds) {
    playback->position += seconds;
}

bool playback_has_reached(const struct playback *playback, double seconds) {
    return playback->position - playback->origin + slack_seconds >= seconds;
}

bool playback_take(struct playback *playback, double rate) {
    const double late = playback->position + slack_seconds - playback->next_due;
    if (late < 0)
        return false;
    playback->next_due += (floor(late * rate) + 1) / rate;
    return true;
}

double playback_due_pts(const struct playback *playback) {
    return playback->last_pts - playback->pts_offset + playback->next_due - slack_seconds -
           playback->position;
}

void playback_rewind(struct playback *playback) {
    playback->rewound = true;
}
