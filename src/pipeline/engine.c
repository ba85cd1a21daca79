#include "pipeline/engine.h"

#include "base/clock.h"
#include "pipeline/health_check.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A GPU finishes a kernel before it gets to the next one, so the contexts' batches end at about the work of
 * 32 full searches of 720p at ±16. */
static const uint64_t context_batch_work = UINT64_C(32) * 1280 * 720 * 33 * 33;

enum { BATCH_SIZE_BOUNDS = 7 }; /* up to BACKEND_MAX_BATCH */

struct batch {
    struct search_job *jobs[BACKEND_MAX_BATCH];
    struct engine_feed *feeds[BACKEND_MAX_BATCH];
    int count;
    uint64_t work;
    double started;
    LIST_ENTRY(batch) link;
};

struct worker {
    struct crew *crew;
    struct searcher *searcher;
    pthread_t thread;
};

struct crew {
    struct engine *engine;
    struct worker *workers;
    int worker_count;

    /* Under the engine's lock. */
    pthread_cond_t wake;
    TAILQ_HEAD(, engine_feed) ready;
    LIST_HEAD(, batch) running;
    bool stopping;
};

struct engine {
    struct backend *backend;
    atomic_int feeds;
    struct health_check health_check;

    pthread_mutex_t hiring; /* held while the contexts' crew starts or stops */
    int contexts;

    pthread_mutex_t lock;
    struct crew crews[CREWS];
    double contexts_rest_until; /* 0 whenever the streams' crew is idle */
    struct histogram batch_sizes;
};

static bool serves_contexts(const struct crew *crew) {
    return crew == &crew->engine->crews[CREW_OF_CONTEXTS];
}

static void set_listed(struct crew *crew, struct engine_feed *feed, bool listed) {
    if (feed->listed == listed)
        return;
    feed->listed = listed;
    if (listed)
        TAILQ_INSERT_TAIL(&crew->ready, feed, link);
    else
        TAILQ_REMOVE(&crew->ready, feed, link);
}

static void gather(struct crew *crew, struct batch *batch) {
    const int limit = backend_info(crew->engine->backend)->batch;
    const uint64_t most_work = serves_contexts(crew) ? context_batch_work : UINT64_MAX;
    batch->work = 0;
    while (batch->count < limit && batch->work < most_work && !TAILQ_EMPTY(&crew->ready)) {
        struct engine_feed *feed = TAILQ_FIRST(&crew->ready);
        set_listed(crew, feed, false);
        struct search_job *job = feed->take(feed);
        if (job) {
            batch->jobs[batch->count] = job;
            batch->feeds[batch->count++] = feed;
            batch->work += search_job_work(job);
            set_listed(crew, feed, true);
        }
    }
}

/* The kernel shares the CPU between the crews. On a GPU, a pyramid's many launches would each wait behind an
 * encoder's batch, so while streams are being searched, contexts rest for as long as they have worked. */
static void account_for(struct crew *crew, struct batch *batch) {
    struct engine *engine = crew->engine;
    LIST_REMOVE(batch, link);
    int size = 0;
    for (int i = 0; i < batch->count; i++)
        size += batch->feeds[i] != &engine->health_check.feed;
    if (size)
        histogram_add(&engine->batch_sizes, size);
    const bool streams_busy = !LIST_EMPTY(&engine->crews[CREW_OF_STREAMS].running);
    if (!streams_busy && engine->contexts_rest_until != 0) {
        engine->contexts_rest_until = 0;
        pthread_cond_broadcast(&engine->crews[CREW_OF_CONTEXTS].wake);
    } else if (streams_busy && serves_contexts(crew) && backend_info(engine->backend)->gpu) {
        double now = clock_monotonic();
        engine->contexts_rest_until = fmax(engine->contexts_rest_until, now) + (now - batch->started);
    }
}

/* Takes the worker's last batch, and gives its next. Returns false when the crew stops. */
static bool next_batch(struct crew *crew, struct batch *batch) {
    struct engine *engine = crew->engine;
    pthread_mutex_lock(&engine->lock);
    if (batch->count)
        account_for(crew, batch);
    batch->count = 0;
    while (!crew->stopping && !batch->count) {
        const struct timespec rested = clock_timespec(engine->contexts_rest_until);
        batch->started = clock_monotonic();
        if (TAILQ_EMPTY(&crew->ready))
            pthread_cond_wait(&crew->wake, &engine->lock);
        else if (serves_contexts(crew) && batch->started < engine->contexts_rest_until)
            pthread_cond_clockwait(&crew->wake, &engine->lock, CLOCK_MONOTONIC, &rested);
        else
            gather(crew, batch);
    }
    if (batch->count)
        LIST_INSERT_HEAD(&crew->running, batch, link);
    if (!TAILQ_EMPTY(&crew->ready))
        pthread_cond_signal(&crew->wake);
    pthread_mutex_unlock(&engine->lock);
    return batch->count > 0;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct batch batch = {0};
    pthread_setname_np(pthread_self(), "mvec-search");
    while (next_batch(worker->crew, &batch)) {
        struct error error;
        int status = searcher_run(worker->searcher, batch.jobs, batch.count, &error);
        /* One by one, only a job that is itself too large for the memory fails. */
        bool singly = status == -ENOMEM && batch.count > 1;
        for (int i = 0; i < batch.count; i++) {
            if (singly)
                status = searcher_run(worker->searcher, &batch.jobs[i], 1, &error);
            batch.feeds[i]->finish(batch.feeds[i], batch.jobs[i], status < 0 ? &error : NULL);
        }
    }
    return NULL;
}

/* Stop the crew after a failure too. */
static int start_crew(struct crew *crew, struct error *error) {
    struct backend *backend = crew->engine->backend;
    int wanted = backend_info(backend)->searchers;
    crew->stopping = false;
    crew->workers = calloc((size_t)wanted, sizeof *crew->workers);
    if (!crew->workers)
        return FAIL_NO_MEMORY(error);
    for (; crew->worker_count < wanted; crew->worker_count++) {
        struct worker *worker = &crew->workers[crew->worker_count];
        worker->crew = crew;
        int status = searcher_create(backend, &worker->searcher, error);
        if (status < 0)
            return status;
        if (serves_contexts(crew))
            searcher_make_eager(worker->searcher);
        int code = pthread_create(&worker->thread, NULL, work, worker);
        if (code) {
            searcher_destroy(worker->searcher);
            return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
        }
    }
    return 0;
}

static void stop_crew(struct crew *crew) {
    pthread_mutex_lock(&crew->engine->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->wake);
    pthread_mutex_unlock(&crew->engine->lock);
    for (int i = 0; i < crew->worker_count; i++) {
        pthread_join(crew->workers[i].thread, NULL);
        searcher_destroy(crew->workers[i].searcher);
    }
    free(crew->workers);
    crew->workers = NULL;
    crew->worker_count = 0;
}

int engine_start(enum backend_kind kind, int gpu, struct engine **engine, struct error *error) {
    struct engine *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->batch_sizes = (struct histogram){.first_bound = 1, .bounds = BATCH_SIZE_BOUNDS};
    pthread_mutex_init(&self->hiring, NULL);
    pthread_mutex_init(&self->lock, NULL);
    for (struct crew *crew = self->crews; crew < self->crews + CREWS; crew++) {
        crew->engine = self;
        pthread_cond_init(&crew->wake, NULL);
        TAILQ_INIT(&crew->ready);
    }
    int status = backend_open(kind, gpu, &self->backend, error);
    if (status == 0)
        status = health_check_open(&self->health_check, self->backend, error);
    if (status == 0)
        status = start_crew(&self->crews[CREW_OF_STREAMS], error);
    if (status < 0)
        engine_stop(self);
    else
        *engine = self;
    return status;
}

struct backend *engine_backend(const struct engine *engine) {
    return engine->backend;
}

struct engine_vitals engine_vitals(struct engine *engine) {
    const double rate = backend_info(engine->backend)->slowest_rate;
    pthread_mutex_lock(&engine->lock);
    const double now = clock_monotonic();
    struct engine_vitals vitals = {.batch_sizes = engine->batch_sizes};
    const struct batch *batch = NULL;
    for (const struct crew *crew = engine->crews; crew < engine->crews + CREWS; crew++)
        LIST_FOREACH(batch, &crew->running, link)
            vitals.overdue = fmax(vitals.overdue, now - batch->started - (double)batch->work / rate);
    pthread_mutex_unlock(&engine->lock);
    return vitals;
}

void engine_check_health(struct engine *engine) {
    health_check_arm(&engine->health_check);
    engine_notify(engine, &engine->health_check.feed);
}

int engine_hire_for_context(struct engine *engine, struct error *error) {
    struct crew *crew = &engine->crews[CREW_OF_CONTEXTS];
    pthread_mutex_lock(&engine->hiring);
    int status = engine->contexts ? 0 : start_crew(crew, error);
    if (status < 0)
        stop_crew(crew);
    else
        engine->contexts++;
    pthread_mutex_unlock(&engine->hiring);
    return status;
}

void engine_dismiss_for_context(struct engine *engine) {
    pthread_mutex_lock(&engine->hiring);
    if (--engine->contexts == 0)
        stop_crew(&engine->crews[CREW_OF_CONTEXTS]);
    pthread_mutex_unlock(&engine->hiring);
}

void engine_attach(struct engine *engine) {
    engine->feeds++;
}

int engine_feeds(struct engine *engine) {
    return engine->feeds;
}

void engine_notify(struct engine *engine, struct engine_feed *feed) {
    struct crew *crew = &engine->crews[feed->crew];
    pthread_mutex_lock(&engine->lock);
    set_listed(crew, feed, true);
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_signal(&crew->wake);
}

void engine_detach(struct engine *engine, struct engine_feed *feed) {
    engine->feeds--;
    pthread_mutex_lock(&engine->lock);
    set_listed(&engine->crews[feed->crew], feed, false);
    pthread_mutex_unlock(&engine->lock);
}

void engine_stop(struct engine *engine) {
    if (!engine)
        return;
    stop_crew(&engine->crews[CREW_OF_STREAMS]);
    health_check_close(&engine->health_check);
    backend_close(engine->backend);
    for (int i = 0; i < CREWS; i++)
        pthread_cond_destroy(&engine->crews[i].wake);
    pthread_mutex_destroy(&engine->lock);
    pthread_mutex_destroy(&engine->hiring);
    free(engine);
}
