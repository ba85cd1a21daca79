/* Copies host planes to the GPU through a few pinned buffers that all streams share. Each buffer has a
 * CUDA stream of its own, so uploads overlap each other and the search. Any bound thread. */
#pragma once

#include "base/plane.h"
#include "gpu/memory.h"

struct uploader;

int uploader_create(struct uploader **uploader, struct error *error);

/* Returns once the pixels are on the device. Those that are `pinned` need no buffer, and it spins for them.
 */
int uploader_copy(struct uploader *uploader, const struct plane *from, bool pinned,
                  const struct gpu_plane *to, struct error *error);

void uploader_destroy(struct uploader *uploader);
