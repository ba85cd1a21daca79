/* Decides which worker reads which stream, and starts and ends workers as they are needed. Any thread. */
#pragma once

#include "worker/file_needs.h"
#include "worker/process.h"

#include <stdatomic.h>

enum { MAX_STREAMS_PER_WORKER = 128 };

struct worker_pool;
struct pooled_worker;

struct placement {
    int gpu;        /* whose NVDEC it would like, or -1 */
    bool needs_gpu; /* it cannot do with software */
    bool outranks;  /* it may join a worker of the GPU that counts as full */
    bool alone;
    bool yields; /* the search is on a GPU, so the daemon's threads need little time, but need it at once */
    const struct file_needs *files;
    const atomic_bool *cancelled;
};

/* With 0, the pool chooses how many streams share a worker. Returns NULL if memory is short. */
struct worker_pool *worker_pool_create(int streams_per_worker);

/* It may block. The error gives the cause only. */
int worker_pool_join(struct worker_pool *pool, const struct placement *placement,
                     struct pooled_worker **worker, struct error *error);

/* Whether a stream that outranks others would find a place on that GPU. */
bool worker_pool_has_spare_place(struct worker_pool *pool, int gpu);

/* Says that the daemon is stopping. Workers that use a GPU then end with it, as their ends would hold up its
 * own. */
void worker_pool_stop(struct worker_pool *pool);

/* Whether the worker can open those files. */
bool pooled_worker_covers(const struct pooled_worker *worker, const struct file_needs *files);
bool pooled_worker_has_gpu(const struct pooled_worker *worker);
struct worker_process *pooled_worker_process(const struct pooled_worker *worker);

/* No stream joins it any more. Returns whether it has had only one stream at a time. */
bool worker_pool_retire(struct worker_pool *pool, struct pooled_worker *worker);

/* A worker is killed when its last stream leaves. */
void worker_pool_leave(struct worker_pool *pool, struct pooled_worker *worker);

/* Once every stream has left. It may be NULL. */
void worker_pool_destroy(struct worker_pool *pool);
