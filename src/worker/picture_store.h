/* In a worker: the frames of one stream whose pictures the daemon may still ask for. A frame that was decoded
 * in software is only referred to, so holding the newest costs no copy. Any other is copied, and only while
 * pictures are wanted or its file is paused. */
#pragma once

#include "worker/message.h"

struct picture_store;

/* NULL if memory is short. */
struct picture_store *picture_store_create(void);

/* The calls of the stream's own thread. `gpu` is NULL unless the worker has one. */
void picture_store_add(struct picture_store *store, const struct source_frame *frame, uint64_t number,
                       const struct gpu_device *gpu, bool is_webcam);
/* For a frame on the GPU at which a file has paused, so that a snapshot has no next frame to wait for. */
void picture_store_add_paused(struct picture_store *store, const struct source_frame *frame, uint64_t number,
                              const struct gpu_device *gpu);
void picture_store_trim(struct picture_store *store, const struct wanted_frames *wanted);
void picture_store_clear(struct picture_store *store);

/* Any thread. Takes the socket, on which the answer goes. A frame that is still to come is waited for. */
void picture_store_ask(struct picture_store *store, const struct picture_ask *ask, int socket);

void picture_store_destroy(struct picture_store *store);
