/* The first video track in a camera's description of itself (RFC 8866). Any thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum { SDP_MAX_FORMATS = 16 };

/* A text is NULL if the description does not give it. */
struct sdp_format {
    int type;
    const char *encoding; /* such as "H264/90000" */
    const char *parameters, *frame_size;
};

struct sdp {
    const char *session_control, *control;
    const char *crypto; /* the keys of SRTP */
    struct sdp_format formats[SDP_MAX_FORMATS];
    int count;
};

/* Cuts `text` up, and points into it. Fails with -ENODATA if it has no video. */
int sdp_parse(char *text, struct sdp *sdp, struct error *error);

/* Returns NULL if that payload type is not listed. */
const struct sdp_format *sdp_find(const struct sdp *sdp, int type);
