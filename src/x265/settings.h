/* What the command line asks of x265, and what the daemon can do for it with those settings. Functions that
 * fail print why, and return -1. */
#pragma once

#include "analysis.h"
#include "y4m.h"

struct output {
    FILE *file; /* or NULL */
    const char *name;
};

enum { MAX_PARAMETER_LISTS = 16 };

/* A text is NULL, and a number 0, if it was not given. */
struct hevc_settings {
    struct video_format format;
    const char *preset, *tune, *search;
    const char *parameters[MAX_PARAMETER_LISTS]; /* each is KEY=VALUE:KEY=VALUE */
    int rate_control;                            /* x265's number */
    double rate;                                 /* the QP, the CRF, or kilobits a second */
    int keyint;
    bool has_filter;
    enum vector_source vectors;
    struct output stream, reconstruction;
};

/* Only those that have been measured to save bits; docs/encoders.md has the figures. */
struct daemon_uses {
    bool filter, vectors, offsets;
};

int settings_apply(const struct hevc_settings *settings, const x265_api *api, x265_param *param,
                   struct daemon_uses *uses);
