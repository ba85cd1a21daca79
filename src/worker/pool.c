#include "worker/pool.h"

#include "base/log.h"
#include "worker/file_rules.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* In software, this many streams each get a worker before any share one. */
    SPREAD_WORKERS = 8,
    STREAMS_PER_WORKER = 32,
    /* A GPU runs one process at a time, so each further one adds to the delay of every frame. */
    STREAMS_PER_GPU_WORKER = 96,
    /* So many have room for more streams than NVDEC has. */
    MAX_FULL_GPU_WORKERS = 3,
    /* A process takes half a GiB of a GPU's memory, so further workers decode in software. */
    MAX_SHARED_GPU_WORKERS = 8,
    MAX_LONE_GPU_WORKERS = 4,
    /* Decoders that fill every core would otherwise starve the event loop and its clients, and all that had
       been decoded would be lost there. */
    YIELDING_NICENESS = 10,
};

struct pooled_worker {
    struct worker_process *process;
    struct file_rules rules;
    int gpu;
    bool alone, reads_files, is_confined;

    /* Under the pool's lock. */
    LIST_ENTRY(pooled_worker) link;
    int streams;
    bool was_shared, retired;
};

struct worker_pool {
    int streams_per_worker;
    bool has_warned;
    atomic_bool is_stopping;
    pthread_mutex_t starting; /* held while a worker is started, so that a burst of streams shares it */
    pthread_mutex_t lock;
    LIST_HEAD(, pooled_worker) workers;
};

struct worker_pool *worker_pool_create(int streams_per_worker) {
    struct worker_pool *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->streams_per_worker = streams_per_worker;
    pthread_mutex_init(&self->starting, NULL);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

bool pooled_worker_covers(const struct pooled_worker *worker, const struct file_needs *files) {
    return !worker->is_confined || file_rules_cover(&worker->rules, files);
}

bool pooled_worker_has_gpu(const struct pooled_worker *worker) {
    return worker->gpu >= 0;
}

struct worker_process *pooled_worker_process(const struct pooled_worker *worker) {
    return worker->process;
}

static bool is_open(const struct pooled_worker *worker) {
    return !worker->retired && !worker_process_is_ending(worker->process);
}

/* Returns the emptiest worker that suits the stream, or NULL if a new one should. */
static struct pooled_worker *choose(const struct worker_pool *self, const struct placement *wanted) {
    const int usual = wanted->gpu < 0    ? STREAMS_PER_WORKER
                      : wanted->outranks ? MAX_STREAMS_PER_WORKER
                                         : STREAMS_PER_GPU_WORKER;
    const int capacity = self->streams_per_worker ? self->streams_per_worker : usual;
    struct pooled_worker *best = NULL;
    struct pooled_worker *each = NULL;
    int alike = 0;
    LIST_FOREACH(each, &self->workers, link) {
        if (wanted->alone || each->alone || each->gpu != wanted->gpu ||
            each->reads_files != wanted->files->reads_files || !is_open(each))
            continue;
        alike++;
        if (each->streams < capacity && (!best || each->streams < best->streams) &&
            pooled_worker_covers(each, wanted->files))
            best = each;
    }
    return !self->streams_per_worker && wanted->gpu < 0 && alike < SPREAD_WORKERS ? NULL : best;
}

static bool has_room_on_gpu(const struct worker_pool *self, const struct placement *wanted) {
    const struct pooled_worker *each = NULL;
    int count = 0;
    int full = 0;
    LIST_FOREACH(each, &self->workers, link) {
        const bool is_alike = each->gpu == wanted->gpu && each->alone == wanted->alone && is_open(each);
        count += is_alike;
        full += is_alike && each->reads_files == wanted->files->reads_files &&
                each->streams >= STREAMS_PER_GPU_WORKER;
    }
    return wanted->needs_gpu || (count < (wanted->alone ? MAX_LONE_GPU_WORKERS : MAX_SHARED_GPU_WORKERS) &&
                                 full < MAX_FULL_GPU_WORKERS);
}

/* It may give up the GPU that is wanted. */
static struct pooled_worker *join_running(struct worker_pool *self, struct placement *wanted) {
    pthread_mutex_lock(&self->lock);
    struct pooled_worker *worker = choose(self, wanted);
    if (!worker && wanted->gpu >= 0 && !has_room_on_gpu(self, wanted)) {
        wanted->gpu = -1;
        worker = choose(self, wanted);
    }
    if (worker) {
        worker->streams++;
        worker->was_shared = true;
    }
    pthread_mutex_unlock(&self->lock);
    return worker;
}

static void do_without_landlock(struct worker_pool *self) {
    prctl(PR_SET_DUMPABLE, 0); /* which keeps workers out of the daemon's memory */
    if (!self->has_warned)
        log_info("this system offers no Landlock, so workers can read the files that the daemon can");
    self->has_warned = true;
}

static int launch(struct worker_pool *self, struct pooled_worker *worker, const struct file_needs *files,
                  struct error *error) {
    struct worker_launch launch = {worker->gpu, -1, files->descriptor};
    if (!worker->is_confined)
        do_without_landlock(self);
    else if ((launch.ruleset = file_rules_create(&worker->rules, files, worker->gpu >= 0, error)) < 0)
        return launch.ruleset;
    const int status = worker_process_start(&launch, &worker->process, error);
    if (launch.ruleset >= 0)
        close(launch.ruleset);
    return status;
}

static int start(struct worker_pool *self, const struct placement *wanted, struct pooled_worker **started,
                 struct error *error) {
    if (*wanted->cancelled)
        return FAIL(error, ECANCELED, "stopped");
    struct pooled_worker *worker = malloc(sizeof *worker);
    if (!worker)
        return FAIL_NO_MEMORY(error);
    *worker = (struct pooled_worker){.gpu = wanted->gpu,
                                     .alone = wanted->alone,
                                     .reads_files = wanted->files->reads_files,
                                     .is_confined = file_rules_are_supported(),
                                     .streams = 1};
    const int status = launch(self, worker, wanted->files, error);
    if (status < 0) {
        file_rules_free(&worker->rules);
        free(worker);
        return status;
    }
    if (wanted->yields) /* its threads are started later, and inherit this */
        setpriority(PRIO_PROCESS, (id_t)worker_process_id(worker->process),
                    getpriority(PRIO_PROCESS, 0) + YIELDING_NICENESS);
    pthread_mutex_lock(&self->lock);
    LIST_INSERT_HEAD(&self->workers, worker, link);
    pthread_mutex_unlock(&self->lock);
    *started = worker;
    return 0;
}

int worker_pool_join(struct worker_pool *pool, const struct placement *placement,
                     struct pooled_worker **worker, struct error *error) {
    struct placement wanted = *placement;
    if ((*worker = join_running(pool, &wanted)))
        return 0;
    pthread_mutex_lock(&pool->starting);
    const int status = (*worker = join_running(pool, &wanted)) ? 0 : start(pool, &wanted, worker, error);
    pthread_mutex_unlock(&pool->starting);
    return status;
}

bool worker_pool_has_spare_place(struct worker_pool *pool, int gpu) {
    bool found = false;
    const struct pooled_worker *each = NULL;
    pthread_mutex_lock(&pool->lock);
    LIST_FOREACH(each, &pool->workers, link)
        found |= each->gpu == gpu && !each->alone && !each->reads_files && is_open(each) &&
                 each->streams < MAX_STREAMS_PER_WORKER;
    pthread_mutex_unlock(&pool->lock);
    return found && !pool->streams_per_worker;
}

void worker_pool_stop(struct worker_pool *pool) {
    pool->is_stopping = true;
}

bool worker_pool_retire(struct worker_pool *pool, struct pooled_worker *worker) {
    pthread_mutex_lock(&pool->lock);
    worker->retired = true;
    const bool was_alone = !worker->was_shared;
    pthread_mutex_unlock(&pool->lock);
    return was_alone;
}

void worker_pool_leave(struct worker_pool *pool, struct pooled_worker *worker) {
    pthread_mutex_lock(&pool->lock);
    const bool is_last = --worker->streams == 0;
    if (is_last)
        LIST_REMOVE(worker, link);
    pthread_mutex_unlock(&pool->lock);
    if (!is_last)
        return;
    worker_process_release(worker->process, !pool->is_stopping || worker->gpu < 0);
    file_rules_free(&worker->rules);
    free(worker);
}

void worker_pool_destroy(struct worker_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_destroy(&pool->lock);
    pthread_mutex_destroy(&pool->starting);
    free(pool);
}
