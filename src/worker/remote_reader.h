/* A reader whose input is read and decoded by a worker.
 *
 * When a worker ends, the stream that it crashed or hung in is at fault, and has a worker to itself from then
 * on. The others may share one again. If that ends too they each get their own, so a stream that was not
 * found the first time harms its neighbours only once more. A file goes on from the frame where it was. */
#pragma once

#include "video/reader.h"
#include "worker/pool.h"

/* `name` is for the log, and must outlast it. Returns NULL if memory is short. */
struct reader *reader_create_remote(struct worker_pool *pool, const char *name,
                                    const struct reader_config *config);
