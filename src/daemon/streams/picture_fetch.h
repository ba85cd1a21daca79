/* One picture on its way from a worker, over a socket of its own. The loop's thread. */
#pragma once

#include "worker/message.h"

#include <uv.h>

struct picture_fetch;

struct fetched_picture {
    struct picture_report report; /* its size is 0 if there is no picture */
    uint8_t *file;                /* for free() */
};

/* Takes the socket, also if it returns NULL for want of memory. Fills in `*picture`, which starts zeroed, and
 * then calls `done`, after which the fetch is gone. That comes within PICTURE_SECONDS, and never from here.
 */
struct picture_fetch *picture_fetch_start(uv_loop_t *loop, int socket, struct fetched_picture *picture,
                                          void (*done)(void *context), void *context);

/* Ends it with no picture, for that cause, and without calling `done`. */
void picture_fetch_cancel(struct picture_fetch *fetch, const char *cause);
