#include "pipeline/engine.h"

#include "base/clock.h"
#include "pipeline/finish_queue.h"
#include "pipeline/health_check.h"

#include <libavutil/cpu.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A GPU finishes a kernel before it gets to the next one, so the contexts' batches end at about the work of
 * 32 full searches of 720p at ±16. */
static const uint64_t context_batch_work = UINT64_C(32) * 1280 * 720 * 33 * 33;

enum { BATCH_SIZE_BOUNDS = 7 }; /* up to BACKEND_MAX_BATCH */
enum { MAX_FINISHING_THREADS = 16, CORES_OF_SPINNING_CONTEXT = 4 };

struct batch {
    struct search_job *jobs[BACKEND_MAX_BATCH];
    struct engine_feed *feeds[BACKEND_MAX_BATCH];
    int count;
    uint64_t work;
    double started;
    LIST_ENTRY(batch) link;
};

struct worker {
    struct pool *pool;
    struct searcher *searcher;
    pthread_t thread;
};

struct pool {
    struct engine *engine;
    struct worker *workers;
    int worker_count;
    struct finish_queue *finish_queue; /* for streams on a GPU; otherwise NULL */

    /* Under the engine's lock. */
    pthread_cond_t wake;
    TAILQ_HEAD(, engine_feed) ready;
    LIST_HEAD(, batch) running;
    bool stopping;
    bool has_spinner;
    double expected_until; /* one thread stays awake until then */
};

struct engine {
    struct backend *backend;
    int cores;
    atomic_int feeds;
    struct health_check health_check;

    pthread_mutex_t resizing; /* held while the contexts' pool starts or stops */
    atomic_int contexts;

    pthread_mutex_t lock;
    struct pool pools[POOLS];
    double contexts_rest_until; /* 0 whenever the streams' pool is idle */
    struct histogram batch_sizes;
};

static bool serves_contexts(const struct pool *pool) {
    return pool == &pool->engine->pools[POOL_OF_CONTEXTS];
}

static void set_listed(struct pool *pool, struct engine_feed *feed, bool listed) {
    if (feed->listed == listed)
        return;
    feed->listed = listed;
    if (listed)
        TAILQ_INSERT_TAIL(&pool->ready, feed, link);
    else
        TAILQ_REMOVE(&pool->ready, feed, link);
}

static void gather(struct pool *pool, struct batch *batch) {
    const int limit = backend_info(pool->engine->backend)->batch;
    const uint64_t most_work = serves_contexts(pool) ? context_batch_work : UINT64_MAX;
    batch->work = 0;
    while (batch->count < limit && batch->work < most_work && !TAILQ_EMPTY(&pool->ready)) {
        struct engine_feed *feed = TAILQ_FIRST(&pool->ready);
        set_listed(pool, feed, false);
        struct search_job *job = feed->take(feed);
        if (job) {
            batch->jobs[batch->count] = job;
            batch->feeds[batch->count++] = feed;
            batch->work += search_job_work(job);
            set_listed(pool, feed, true);
        }
    }
}

/* The kernel shares the CPU between the pools. On a GPU, a pyramid's many launches would each wait behind an
 * encoder's batch, so while streams are being searched, contexts rest for as long as they have worked. */
static void account_for(struct pool *pool, struct batch *batch) {
    struct engine *engine = pool->engine;
    LIST_REMOVE(batch, link);
    int size = 0;
    for (int i = 0; i < batch->count; i++)
        size += batch->feeds[i] != &engine->health_check.feed;
    if (size)
        histogram_add(&engine->batch_sizes, size);
    const bool streams_busy = !LIST_EMPTY(&engine->pools[POOL_OF_STREAMS].running);
    if (!streams_busy && engine->contexts_rest_until != 0) {
        engine->contexts_rest_until = 0;
        pthread_cond_broadcast(&engine->pools[POOL_OF_CONTEXTS].wake);
    } else if (streams_busy && serves_contexts(pool) && backend_info(engine->backend)->gpu) {
        double now = clock_monotonic();
        engine->contexts_rest_until = fmax(engine->contexts_rest_until, now) + (now - batch->started);
    }
}

/* Lets go of the lock meanwhile. */
static void spin_once(struct pool *pool) {
    pool->has_spinner = true;
    pthread_mutex_unlock(&pool->engine->lock);
    sched_yield();
    pthread_mutex_lock(&pool->engine->lock);
    pool->has_spinner = false;
}

/* Takes the worker's last batch, and gives its next. Returns false when the pool stops. */
static bool next_batch(struct pool *pool, struct batch *batch) {
    struct engine *engine = pool->engine;
    pthread_mutex_lock(&engine->lock);
    if (batch->count)
        account_for(pool, batch);
    batch->count = 0;
    while (!pool->stopping && !batch->count) {
        const struct timespec rested = clock_timespec(engine->contexts_rest_until);
        batch->started = clock_monotonic();
        if (TAILQ_EMPTY(&pool->ready) && batch->started < pool->expected_until && !pool->has_spinner)
            spin_once(pool);
        else if (TAILQ_EMPTY(&pool->ready))
            pthread_cond_wait(&pool->wake, &engine->lock);
        else if (serves_contexts(pool) && batch->started < engine->contexts_rest_until)
            pthread_cond_clockwait(&pool->wake, &engine->lock, CLOCK_MONOTONIC, &rested);
        else
            gather(pool, batch);
    }
    if (batch->count)
        LIST_INSERT_HEAD(&pool->running, batch, link);
    pool->expected_until = 0;
    if (!TAILQ_EMPTY(&pool->ready))
        pthread_cond_signal(&pool->wake);
    pthread_mutex_unlock(&engine->lock);
    return batch->count > 0;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct finish_queue *finish_queue = worker->pool->finish_queue;
    struct batch batch = {0};
    pthread_setname_np(pthread_self(), "mvec-search");
    while (next_batch(worker->pool, &batch)) {
        struct error error;
        int status = searcher_run(worker->searcher, batch.jobs, batch.count, &error);
        /* One by one, only a job that is itself too large for the memory fails. */
        bool singly = status == -ENOMEM && batch.count > 1;
        for (int i = 0; i < batch.count; i++) {
            if (singly)
                status = searcher_run(worker->searcher, &batch.jobs[i], 1, &error);
            /* The last is not worth waking another thread for. */
            if (status < 0 || !finish_queue || i == batch.count - 1 ||
                !finish_queue_offer(finish_queue, batch.feeds[i], batch.jobs[i]))
                batch.feeds[i]->finish(batch.feeds[i], batch.jobs[i], status < 0 ? &error : NULL);
        }
    }
    return NULL;
}

/* Stop the pool after a failure too. */
static int start_pool(struct pool *pool, struct error *error) {
    struct backend *backend = pool->engine->backend;
    int wanted = backend_info(backend)->searchers;
    pool->stopping = false;
    pool->workers = calloc((size_t)wanted, sizeof *pool->workers);
    if (!pool->workers)
        return FAIL_NO_MEMORY(error);
    for (; pool->worker_count < wanted; pool->worker_count++) {
        struct worker *worker = &pool->workers[pool->worker_count];
        worker->pool = pool;
        int status = searcher_create(backend, &worker->searcher, error);
        if (status < 0)
            return status;
        if (serves_contexts(pool))
            searcher_make_eager(worker->searcher);
        int code = pthread_create(&worker->thread, NULL, work, worker);
        if (code) {
            searcher_destroy(worker->searcher);
            return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
        }
    }
    return 0;
}

static void stop_pool(struct pool *pool) {
    pthread_mutex_lock(&pool->engine->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->engine->lock);
    for (int i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        searcher_destroy(pool->workers[i].searcher);
    }
    finish_queue_stop(pool->finish_queue);
    free(pool->workers);
    pool->workers = NULL;
    pool->worker_count = 0;
}

int engine_start(enum backend_kind kind, int gpu, struct engine **engine, struct error *error) {
    struct engine *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->cores = av_cpu_count();
    self->batch_sizes = (struct histogram){.first_bound = 1, .bounds = BATCH_SIZE_BOUNDS};
    pthread_mutex_init(&self->resizing, NULL);
    pthread_mutex_init(&self->lock, NULL);
    for (struct pool *pool = self->pools; pool < self->pools + POOLS; pool++) {
        pool->engine = self;
        pthread_cond_init(&pool->wake, NULL);
        TAILQ_INIT(&pool->ready);
    }
    int status = backend_open(kind, gpu, &self->backend, error);
    if (status == 0)
        status = health_check_open(&self->health_check, self->backend, error);
    if (status == 0 && backend_info(self->backend)->gpu)
        status = finish_queue_start(min_int(self->cores, MAX_FINISHING_THREADS),
                                    &self->pools[POOL_OF_STREAMS].finish_queue, error);
    if (status == 0)
        status = start_pool(&self->pools[POOL_OF_STREAMS], error);
    if (status < 0)
        engine_stop(self);
    else
        *engine = self;
    return status;
}

struct backend *engine_backend(const struct engine *engine) {
    return engine->backend;
}

struct engine_stats engine_stats(struct engine *engine) {
    const double rate = backend_info(engine->backend)->slowest_rate;
    pthread_mutex_lock(&engine->lock);
    const double now = clock_monotonic();
    struct engine_stats stats = {.batch_sizes = engine->batch_sizes};
    const struct batch *batch = NULL;
    for (const struct pool *pool = engine->pools; pool < engine->pools + POOLS; pool++)
        LIST_FOREACH(batch, &pool->running, link)
            stats.overdue = fmax(stats.overdue, now - batch->started - (double)batch->work / rate);
    pthread_mutex_unlock(&engine->lock);
    return stats;
}

void engine_check_health(struct engine *engine) {
    health_check_arm(&engine->health_check);
    engine_notify(engine, &engine->health_check.feed);
}

int engine_hire_for_context(struct engine *engine, struct error *error) {
    struct pool *pool = &engine->pools[POOL_OF_CONTEXTS];
    pthread_mutex_lock(&engine->resizing);
    int status = engine->contexts ? 0 : start_pool(pool, error);
    if (status < 0)
        stop_pool(pool);
    else
        engine->contexts++;
    pthread_mutex_unlock(&engine->resizing);
    return status;
}

void engine_dismiss_for_context(struct engine *engine) {
    pthread_mutex_lock(&engine->resizing);
    if (--engine->contexts == 0)
        stop_pool(&engine->pools[POOL_OF_CONTEXTS]);
    pthread_mutex_unlock(&engine->resizing);
}

void engine_attach(struct engine *engine) {
    engine->feeds++;
}

int engine_feeds(struct engine *engine) {
    return engine->feeds;
}

void engine_notify(struct engine *engine, struct engine_feed *feed) {
    struct pool *pool = &engine->pools[feed->pool];
    pthread_mutex_lock(&engine->lock);
    set_listed(pool, feed, true);
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_signal(&pool->wake);
}

bool engine_lets_contexts_spin(struct engine *engine) {
    return backend_info(engine->backend)->gpu &&
           engine->contexts * CORES_OF_SPINNING_CONTEXT <= engine->cores;
}

void engine_expect_context(struct engine *engine, double until) {
    struct pool *pool = &engine->pools[POOL_OF_CONTEXTS];
    pthread_mutex_lock(&engine->lock);
    const bool is_idle = LIST_EMPTY(&pool->running);
    pool->expected_until = is_idle ? until : 0;
    const bool wakes = is_idle && !pool->has_spinner;
    pthread_mutex_unlock(&engine->lock);
    if (wakes)
        pthread_cond_signal(&pool->wake);
}

void engine_detach(struct engine *engine, struct engine_feed *feed) {
    engine->feeds--;
    pthread_mutex_lock(&engine->lock);
    set_listed(&engine->pools[feed->pool], feed, false);
    pthread_mutex_unlock(&engine->lock);
}

void engine_stop(struct engine *engine) {
    if (!engine)
        return;
    stop_pool(&engine->pools[POOL_OF_STREAMS]);
    health_check_close(&engine->health_check);
    backend_close(engine->backend);
    for (int i = 0; i < POOLS; i++)
        pthread_cond_destroy(&engine->pools[i].wake);
    pthread_mutex_destroy(&engine->lock);
    pthread_mutex_destroy(&engine->resizing);
    free(engine);
}
