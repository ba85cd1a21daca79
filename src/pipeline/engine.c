#include "pipeline/engine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct worker {
    struct engine *engine;
    struct searcher *searcher;
    pthread_t thread;
};

struct engine {
    struct backend *backend;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    TAILQ_HEAD(, engine_feed) ready;
    bool stopping;
    atomic_int feeds;
    struct worker *workers;
    int worker_count;
};

struct batch {
    struct search_job *jobs[BACKEND_MAX_BATCH];
    struct engine_feed *feeds[BACKEND_MAX_BATCH];
    int count;
};

static void set_listed(struct engine *self, struct engine_feed *feed, bool listed) {
    if (feed->listed == listed)
        return;
    feed->listed = listed;
    if (listed)
        TAILQ_INSERT_TAIL(&self->ready, feed, link);
    else
        TAILQ_REMOVE(&self->ready, feed, link);
}

/* Returns false when the engine stops. */
static bool take_batch(struct engine *self, struct batch *batch) {
    int limit = backend_info(self->backend)->batch;
    batch->count = 0;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping && batch->count < limit) {
        struct engine_feed *feed = TAILQ_FIRST(&self->ready);
        if (!feed && batch->count)
            break;
        if (!feed) {
            pthread_cond_wait(&self->wake, &self->lock);
            continue;
        }
        set_listed(self, feed, false);
        struct search_job *job = feed->take(feed);
        if (job) {
            batch->jobs[batch->count] = job;
            batch->feeds[batch->count++] = feed;
            set_listed(self, feed, true);
        }
    }
    if (!TAILQ_EMPTY(&self->ready))
        pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    return batch->count > 0;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct batch batch;
    pthread_setname_np(pthread_self(), "mvec-search");
    while (take_batch(worker->engine, &batch)) {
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

static int start_workers(struct engine *self, struct error *error) {
    int wanted = backend_info(self->backend)->searchers;
    self->workers = calloc((size_t)wanted, sizeof *self->workers);
    if (!self->workers)
        return FAIL_NO_MEMORY(error);
    for (; self->worker_count < wanted; self->worker_count++) {
        struct worker *worker = &self->workers[self->worker_count];
        worker->engine = self;
        int status = searcher_create(self->backend, &worker->searcher, error);
        if (status < 0)
            return status;
        int code = pthread_create(&worker->thread, NULL, work, worker);
        if (code) {
            searcher_destroy(worker->searcher);
            return FAIL(error, EAGAIN, "cannot start a thread: %s", strerror(code));
        }
    }
    return 0;
}

int engine_start(enum backend_kind kind, int gpu, struct engine **engine, struct error *error) {
    struct engine *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    TAILQ_INIT(&self->ready);
    int status = backend_open(kind, gpu, &self->backend, error);
    if (status == 0)
        status = start_workers(self, error);
    if (status < 0)
        engine_stop(self);
    else
        *engine = self;
    return status;
}

struct backend *engine_backend(const struct engine *engine) {
    return engine->backend;
}

void engine_attach(struct engine *engine) {
    engine->feeds++;
}

int engine_feeds(struct engine *engine) {
    return engine->feeds;
}

void engine_notify(struct engine *engine, struct engine_feed *feed) {
    pthread_mutex_lock(&engine->lock);
    set_listed(engine, feed, true);
    pthread_cond_signal(&engine->wake);
    pthread_mutex_unlock(&engine->lock);
}

void engine_detach(struct engine *engine, struct engine_feed *feed) {
    engine->feeds--;
    pthread_mutex_lock(&engine->lock);
    set_listed(engine, feed, false);
    pthread_mutex_unlock(&engine->lock);
}

void engine_stop(struct engine *engine) {
    if (!engine)
        return;
    pthread_mutex_lock(&engine->lock);
    engine->stopping = true;
    pthread_cond_broadcast(&engine->wake);
    pthread_mutex_unlock(&engine->lock);
    for (int i = 0; i < engine->worker_count; i++) {
        pthread_join(engine->workers[i].thread, NULL);
        searcher_destroy(engine->workers[i].searcher);
    }
    backend_close(engine->backend);
    pthread_cond_destroy(&engine->wake);
    pthread_mutex_destroy(&engine->lock);
    free(engine->workers);
    free(engine);
}
