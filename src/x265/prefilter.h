/* The input's frames, filtered along their motion by mvecd as far as the encoder's own error would hide.
 * Functions that fail print why, and return -1. */
#pragma once

#include "y4m.h"

#include <mvec.h>

enum { PATCHES = 1024 };

/* Starts zeroed, which passes the frames on as they are. */
struct prefilter {
    mvec_denoiser *denoiser;
    int input_status; /* of the read that ended the input */
    bool has_ended, has_lost_daemon;
    double levels[PATCHES]; /* the mean luma of patches of the last frame */
    double change;          /* of those lately, from one frame to the next, in levels */
    long frames;            /* that have come out */
};

/* With `is_live`, it reads only two frames ahead. */
int prefilter_open(struct prefilter *filter, mvec_client *client, const struct video_format *format,
                   bool is_live);

/* As y4m_read(). `coding_error` is as hevc_error() gives it. If the input fails, the frames before that come
 * first. */
int prefilter_read(struct prefilter *filter, struct y4m *input, double coding_error, uint8_t *frame);

void prefilter_close(struct prefilter *filter);
