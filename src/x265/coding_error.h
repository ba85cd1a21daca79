/* How far x265's frames are from those that it was given, measured on a sample of their pixels. */
#pragma once

#include "y4m.h"

#include <x265.h>

enum { ERROR_SAMPLES = 2048, MAX_FRAMES_IN_ENCODER = 512 };

/* Starts zeroed. */
struct coding_error {
    uint16_t samples[MAX_FRAMES_IN_ENCODER][ERROR_SAMPLES];
    double mean_square; /* of the last few frames, in levels of 8 bits */
    bool is_known;
};

void coding_error_note_input(struct coding_error *error, const struct video_format *format,
                             const x265_picture *picture);
void coding_error_note_output(struct coding_error *error, const struct video_format *format,
                              const x265_picture *picture);
