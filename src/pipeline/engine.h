/* Runs the searches of many streams on one backend. Each of its threads takes whatever jobs are ready, one
 * from each feed in turn, and never waits to fill a batch. Streams and encoders' contexts each have a
 * pool of such threads, so that neither waits in the other's queue. Any thread. */
#pragma once

#include "base/histogram.h"
#include "motion/backend.h"

#include <sys/queue.h>

struct engine;

enum engine_pool { POOL_OF_STREAMS, POOL_OF_CONTEXTS, POOLS };

/* A supply of jobs. The callbacks run on the engine's threads and must not call the engine. */
struct engine_feed {
    /* Returns NULL if no job is ready. */
    struct search_job *(*take)(struct engine_feed *feed);
    /* Jobs may finish out of order. `failure` is NULL on success. */
    void (*finish)(struct engine_feed *feed, struct search_job *job, const struct error *failure);
    enum engine_pool pool;
    /* The engine's own; zero at first. */
    bool listed;
    TAILQ_ENTRY(engine_feed) link;
};

int engine_start(enum backend_kind kind, int gpu, struct engine **engine, struct error *error);
struct backend *engine_backend(const struct engine *engine);

struct engine_stats {
    struct histogram batch_sizes;
    double overdue; /* seconds that a batch has run beyond all that its work could explain, or 0 */
};

struct engine_stats engine_stats(struct engine *engine);

/* Gives it a tiny search, which will be overdue if the backend hangs. */
void engine_check_health(struct engine *engine);

/* The contexts' pool, with its memory, exists only while some context has hired it. Both may block. */
int engine_hire_for_context(struct engine *engine, struct error *error);
void engine_dismiss_for_context(struct engine *engine);

/* Counts a feed as the engine's until it is detached. */
void engine_attach(struct engine *engine);
int engine_feeds(struct engine *engine);

/* Says that the feed has a job ready. */
void engine_notify(struct engine *engine, struct engine_feed *feed);

/* A GPU searches a frame in less time than a thread takes to wake. This says whether the engine is one, and
 * has cores to spare for its contexts' threads to stay awake when a frame is due. */
bool engine_lets_contexts_spin(struct engine *engine);

/* Has one thread of the contexts' pool stay awake for a job until then, on the monotonic clock. */
void engine_expect_context(struct engine *engine, double until);

/* No take() follows this. Jobs that were already taken still finish. */
void engine_detach(struct engine *engine, struct engine_feed *feed);

/* After every feed is detached and its pictures are destroyed. */
void engine_stop(struct engine *engine);
