/* Reads a file on a web server, and connects again if the server hangs up on a reader that has kept it
 * waiting. FFmpeg can do that only if the server takes ranges. One thread. */
#pragma once

#include "video/input/container.h"

/* Reads on from the container's `http`, whose size must be known. Returns NULL if memory is short. */
AVIOContext *download_open(struct container *container);
void download_close(AVIOContext *reader);
