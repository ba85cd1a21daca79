/* In a worker: the frames of one stream whose pictures the daemon may still ask for. A frame that was decoded
 * in software is only referred to, so holding the newest costs no copy. Any other is copied. For a camera
 * that is done only while pictures are wanted, as a snapshot can wait for its next frame. */
#pragma once

#include "worker/message.h"

struct picture_store;

/* NULL if memory is short. */
struct picture_store *picture_store_create(void);

enum picture_origin { PICTURE_OF_FILE, PICTURE_OF_CAMERA, PICTURE_OF_WEBCAM };

/* The calls of the stream's own thread. This one returns NULL if the frame is not worth a copy, or memory is
 * short. A copy on `gpu` is only queued, and may be added once the frame's CUDA stream has finished. */
AVFrame *picture_store_hold(struct picture_store *store, const struct source_frame *frame,
                            const struct gpu_device *gpu, enum picture_origin origin);
/* Takes the picture, which may be NULL. */
void picture_store_add(struct picture_store *store, AVFrame *picture, const struct source_frame *frame,
                       uint64_t number);
void picture_store_trim(struct picture_store *store, const struct wanted_frames *wanted);
void picture_store_clear(struct picture_store *store);

/* Any thread. Takes the socket, on which the answer goes. A frame that is still to come is waited for. */
void picture_store_ask(struct picture_store *store, const struct picture_ask *ask, int socket);

void picture_store_destroy(struct picture_store *store);
