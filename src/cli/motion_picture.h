/* A stream's picture together with the motion field of the same frame. */
#pragma once

#include "client/mvec.h"

/* Starts zeroed. */
struct motion_picture {
    mvec_message *picture;
    mvec_message *field; /* with vectors and objects; NULL if the stream gave none in time */
};

/* Subscribes the client to the stream, and waits up to `seconds` for each field. With 0 it only takes a
 * snapshot. Fails as libmvec's calls do. */
int motion_picture_take(struct motion_picture *taken, mvec_client *client, const char *stream,
                        enum mvec_picture_format format, int max_width, double seconds);

void motion_picture_free(struct motion_picture *taken);
