/* libx265 at `ultrafast` and `zerolatency`, writing to a file. Functions that fail print why, and return -1.
 */
#pragma once

#include "analysis.h"
#include "y4m.h"

struct output {
    FILE *file; /* or NULL */
    const char *name;
};

struct hevc_settings {
    struct video_format format;
    bool constant_qp;
    double quality; /* the QP or the CRF */
    int keyint;
    const char *search; /* x265's own, or NULL for the preset's */
    enum vector_source vectors;
    struct output stream, reconstruction;
};

/* Starts zeroed. */
struct hevc {
    struct hevc_settings settings;
    x265_param *param;
    x265_encoder *encoder;
    struct analysis analysis;
    int64_t frames, last_keyframe, frames_without_cut;
    double qp; /* of the latest frame that came out */
};

/* Starts a sequence, which may follow another in the same file. Close it after a failure too. */
int hevc_open(struct hevc *hevc, const struct hevc_settings *settings);

/* `motion` is NULL with VECTORS_NONE. */
int hevc_encode(struct hevc *hevc, uint8_t *frame, const struct frame_motion *motion);

/* Writes the frames that x265 still holds. */
int hevc_finish(struct hevc *hevc);

void hevc_close(struct hevc *hevc);
