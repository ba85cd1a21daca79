/* What `mvec probe` has learnt of one input. */
#pragma once

#include "pipeline/streams/stream_spec.h"
#include "video/input/history.h"

#include <jansson.h>

/* Starts zeroed. A figure that could not be measured is 0. */
struct findings {
    const struct stream_spec *spec;
    char shown_url[URL_MAX_BYTES];
    struct input_history history;
    int status; /* of the failure, which may have come after some video */
    struct error error;

    const char *codec;
    bool live, refreshes;
    int width, height;
    uint64_t frames, suspect_frames, keyframes;
    double first_frame_seconds; /* from the start of the attempt */
    double seconds;             /* of video */
    double frame_rate, keyframe_frames, bit_rate;
};

/* Connects, and reads a few seconds of video. */
void findings_measure(struct findings *findings);

/* An array of sentences that say what to change. */
json_t *findings_advise(const struct findings *findings);

void findings_print(const struct findings *findings, bool as_json);
