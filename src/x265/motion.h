/* Each frame's motion against the one before, from mvecd. A call that fails returns -1, and leaves the cause
 * in `failure`. */
#pragma once

#include "y4m.h"

#include <mvec.h>

/* The daemon searches the second while the encoder works on the first. */
enum { FRAMES_IN_FLIGHT = 2 };

struct motion {
    mvec_client *client;
    mvec_context *context;
    size_t luma_bytes;
    int stride;
    uint64_t submitted;
    mvec_message *reply, *next_reply;
    char failure[1024];
};

struct frame_motion {
    const mvec_field *small, *large; /* blocks of 16 and of 32 */
};

/* Close it after a failure too. */
int motion_open(struct motion *motion, const char *socket, const struct video_format *format);

/* At most FRAMES_IN_FLIGHT may be submitted and not yet received. */
int motion_submit(struct motion *motion, const uint8_t *luma);

/* The fields last until the next call. The first frame is its own reference. */
int motion_receive(struct motion *motion, struct frame_motion *fields);

/* The share of the blocks that move in the frame that motion_receive() will give next, which must have been
 * submitted. It is 0 after a failure. */
double motion_next_share(struct motion *motion);

/* It may be called again. */
void motion_close(struct motion *motion);
