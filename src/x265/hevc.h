/* libx265, writing to a file. Functions that fail print why, and return -1. */
#pragma once

#include "coding_error.h"
#include "offsets.h"
#include "reconstruction.h"

/* Starts zeroed. */
struct hevc {
    struct hevc_settings settings;
    struct daemon_uses uses;
    const x265_api *api;
    x265_param *param;
    x265_encoder *encoder;
    struct analysis analysis;
    struct offsets offsets;
    struct reconstruction reconstruction;
    struct coding_error *error;
    int64_t frames, last_keyframe, frames_without_cut;
    double qp; /* of the latest P-frame that came out; at first a guess */
};

/* Starts a sequence, which may follow another in the same file. The settings' files may be set until the
 * first frame. Close it after a failure too. */
int hevc_open(struct hevc *hevc, const struct hevc_settings *settings);

/* `motion` is NULL if the daemon has none. With `uses.vectors` it must have. */
int hevc_encode(struct hevc *hevc, uint8_t *frame, const struct frame_motion *motion);

/* The root of the mean squared error of the last frames, in levels of 8 bits. Until one has come out, it is a
 * low guess. */
double hevc_error(const struct hevc *hevc);

/* Writes the frames that x265 still holds. */
int hevc_finish(struct hevc *hevc);

void hevc_close(struct hevc *hevc);
