/* Copies host planes to the GPU through a few pinned buffers that all streams share. Each buffer has a
 * CUDA stream of its own, so uploads overlap each other and the search. Any bound thread. */
#pragma once

#include "base/plane.h"
#include "gpu/memory.h"

struct uploader;

struct upload_lane {
    struct pinned_buffer staging;
    cuda_stream stream;
};

int uploader_create(struct uploader **uploader, struct error *error);

/* Waits for a free lane. An upload may still be under way when a lane is returned, or lent. */
struct upload_lane *uploader_borrow(struct uploader *uploader);
void uploader_return(struct uploader *uploader, struct upload_lane *lane);

/* The pixels are on the device once the lane's stream is idle. Those that are `pinned` may be read until
 * then.
 */
int upload_queue(struct upload_lane *lane, const struct plane *from, bool pinned, const struct gpu_plane *to,
                 struct error *error);

void uploader_destroy(struct uploader *uploader);
