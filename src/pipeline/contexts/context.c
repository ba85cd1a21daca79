#include "pipeline/contexts/context.h"

#include "base/clock.h"
#include "base/shared_memory.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Threads stay awake for this long after a request, and on either side of when a steady encoder's next is
 * due. */
static const double awake_seconds = 0.001;

STAILQ_HEAD(task_list, task);

struct slot {
    struct picture *picture;
    bool filled;
    int readers; /* jobs that are queued or running */
};

struct context {
    struct engine_feed feed; /* first, so that it leads back here */
    struct engine *engine;
    struct context_spec spec;
    struct task *opening;
    void (*on_change)(void *owner);
    void *owner;
    pthread_t thread;
    _Atomic enum context_state state;
    _Atomic double awake_until;

    /* The thread's own. */
    struct shared_memory memory;
    bool has_pool, pinned;
    double resumed_at, period; /* of the requests that ended its idling */
    bool is_steady;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct task_list submitted;
    struct task_list searches; /* with jobs for the engine to take */
    int searching;             /* jobs in the engine's hands */
    bool cancelled, reclaim;
    struct slot slots[];
};

/* The task may be gone after this. */
static void complete(const struct context *self, struct task *task) {
    task->done = true;
    self->on_change(self->owner);
}

static struct search_job *take_job(struct engine_feed *feed) {
    struct context *self = (struct context *)feed;
    struct search_job *job = NULL;
    pthread_mutex_lock(&self->lock);
    struct task *task = STAILQ_FIRST(&self->searches);
    if (task && !self->cancelled) {
        job = &task->jobs[task->taken++].job;
        self->searching++;
        if (task->taken == task->job_count)
            STAILQ_REMOVE_HEAD(&self->searches, link);
    }
    pthread_mutex_unlock(&self->lock);
    return job;
}

/* Under the lock. */
static void count_readers(struct context *self, const struct task_job *job, int change) {
    const struct task *task = job->task;
    self->slots[task->slot].readers += change;
    self->slots[job->reference].readers += change;
    for (int i = 0; i < task->filter.reference_count; i++)
        self->slots[task->references[i]].readers += change;
}

static void write_flow(const struct context *self, const struct task *task) {
    struct field field;
    task_describe(task, 0, 0, self->spec.width, self->spec.height, &field);
    float *out = (float *)(self->memory.data + task->offset);
    for (int y = 0; y < field.height; y++)
        field_flow_row(&field, y, out + 2 * (ptrdiff_t)y * field.width);
}

static void finish_job(struct engine_feed *feed, struct search_job *job, const struct error *failure) {
    struct context *self = (struct context *)feed;
    const struct task_job *finished = (struct task_job *)job;
    struct task *task = finished->task;
    if (task->has_output && !failure)
        write_flow(self, task);
    pthread_mutex_lock(&self->lock);
    self->searching--;
    count_readers(self, finished, -1);
    if (failure)
        task->status = FAIL(&task->error, EIO, "%s", failure->text);
    /* Under the lock, or the context's owner could be gone by now. */
    if (++task->finished == task->job_count) {
        self->awake_until = 0;
        complete(self, task);
    }
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static int acquire(struct context *self, struct task *task) {
    struct backend *backend = engine_backend(self->engine);
    int status = engine_hire_for_context(self->engine, &task->error);
    self->has_pool = status == 0;
    for (struct slot *slot = self->slots; status == 0 && slot < self->slots + self->spec.slots; slot++)
        status = picture_create_with_format(backend, &self->spec.format, &slot->picture, &task->error);
    if (status < 0 || !self->spec.shared_bytes)
        return status;
    status = shared_memory_create(&self->memory, self->spec.shared_bytes, &task->error);
    if (status < 0)
        return status;
    task->descriptor = status;
    self->pinned = backend_pin(backend, self->memory.data, self->memory.size);
    return 0;
}

static void release(struct context *self) {
    pthread_mutex_lock(&self->lock);
    while (self->searching || (!self->cancelled && !STAILQ_EMPTY(&self->searches)))
        pthread_cond_wait(&self->changed, &self->lock);
    bool reclaim = self->reclaim;
    pthread_mutex_unlock(&self->lock);
    engine_detach(self->engine, &self->feed);
    for (int i = 0; i < self->spec.slots; i++)
        picture_destroy(self->slots[i].picture);
    if (self->pinned)
        backend_unpin(engine_backend(self->engine), self->memory.data);
    shared_memory_free(&self->memory, reclaim);
    if (self->has_pool)
        engine_dismiss_for_context(self->engine);
}

static void put(struct context *self, struct task *task) {
    struct slot *slot = &self->slots[task->slot];
    pthread_mutex_lock(&self->lock);
    while (slot->readers && !self->cancelled)
        pthread_cond_wait(&self->changed, &self->lock);
    bool cancelled = self->cancelled;
    pthread_mutex_unlock(&self->lock);
    if (cancelled)
        return;
    const struct plane luma = {(task->pixels ? task->pixels : self->memory.data) + task->offset, task->stride,
                               self->spec.width, self->spec.height};
    task->status = self->spec.format.planes
                       ? picture_load_frame(slot->picture, luma.data, luma.stride, &task->error)
                   : self->pinned && !task->pixels ? picture_load_pinned(slot->picture, &luma, &task->error)
                                                   : picture_load(slot->picture, &luma, &task->error);
    slot->filled = task->status == 0;
    complete(self, task);
}

static int check_filled(const struct context *self, int slot, struct error *error) {
    return self->slots[slot].filled ? 0 : FAIL(error, ENODATA, "slot %d has no frame", slot);
}

static void start_search(struct context *self, struct task *task) {
    task->status = check_filled(self, task->slot, &task->error);
    for (int i = 0; task->status == 0 && i < task->job_count; i++)
        task->status = check_filled(self, task->jobs[i].reference, &task->error);
    for (int i = 0; task->status == 0 && i < task->filter.reference_count; i++) {
        task->status = check_filled(self, task->references[i], &task->error);
        task->filter.references[i] = self->slots[task->references[i]].picture;
    }
    if (task->kind == TASK_FILTER)
        task->filter.output = self->memory.data + task->offset;
    if (task->status < 0) {
        complete(self, task);
        return;
    }
    pthread_mutex_lock(&self->lock);
    for (struct task_job *each = task->jobs; each < task->jobs + task->job_count; each++) {
        each->job.current = self->slots[task->slot].picture;
        each->job.reference = self->slots[each->reference].picture;
        count_readers(self, each, 1);
    }
    STAILQ_INSERT_TAIL(&self->searches, task, link);
    pthread_mutex_unlock(&self->lock);
    engine_notify(self->engine, &self->feed);
}

static void stay_awake(struct context *self, double until) {
    self->awake_until = until;
    engine_expect_context(self->engine, until);
}

/* Under the lock. A live encoder's frames come at a steady pace, so the threads on their way can wake just
 * before. */
static void await_task(struct context *self) {
    const double idle_since = clock_monotonic();
    const double due = self->resumed_at + self->period;
    const struct timespec early = clock_timespec(due - awake_seconds);
    bool anticipates =
        self->is_steady && idle_since < due - awake_seconds && engine_lets_contexts_spin(self->engine);
    while (!self->cancelled && STAILQ_EMPTY(&self->submitted)) {
        if (context_is_expectant(self)) {
            pthread_mutex_unlock(&self->lock);
            sched_yield();
            pthread_mutex_lock(&self->lock);
        } else if (!anticipates) {
            pthread_cond_wait(&self->changed, &self->lock);
        } else if (pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &early) ==
                   ETIMEDOUT) {
            anticipates = false;
            pthread_mutex_unlock(&self->lock);
            stay_awake(self, due + awake_seconds);
            self->on_change(self->owner);
            pthread_mutex_lock(&self->lock);
        }
    }
    const double now = clock_monotonic();
    if (now - idle_since < 2 * awake_seconds)
        return;
    self->is_steady = fabs(now - due) < awake_seconds;
    self->period = now - self->resumed_at;
    self->resumed_at = now;
}

/* Returns NULL once the context is cancelled. */
static struct task *next_task(struct context *self) {
    pthread_mutex_lock(&self->lock);
    await_task(self);
    struct task *task = self->cancelled ? NULL : STAILQ_FIRST(&self->submitted);
    if (task)
        STAILQ_REMOVE_HEAD(&self->submitted, link);
    pthread_mutex_unlock(&self->lock);
    return task;
}

/* Returns the task that ends the context, if any. */
static struct task *serve(struct context *self) {
    self->opening->status = acquire(self, self->opening);
    if (self->opening->status < 0)
        return self->opening;
    self->state = CONTEXT_OPEN;
    complete(self, self->opening);
    struct task *task = NULL;
    while ((task = next_task(self)) && task->kind != TASK_CLOSE)
        (task->kind == TASK_PUT ? put : start_search)(self, task);
    return task;
}

static void *run(void *argument) {
    struct context *self = argument;
    pthread_setname_np(pthread_self(), "mvec-context");
    struct task *last = serve(self);
    release(self);
    self->state = CONTEXT_ENDED;
    if (last)
        last->done = true;
    self->on_change(self->owner);
    return NULL;
}

static void free_context(struct context *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

int context_start(struct engine *engine, const struct context_spec *spec, struct task *opening,
                  void (*on_change)(void *owner), void *owner, struct context **context,
                  struct error *error) {
    struct context *self = calloc(1, sizeof *self + (size_t)spec->slots * sizeof *self->slots);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->feed = (struct engine_feed){.take = take_job, .finish = finish_job, .pool = POOL_OF_CONTEXTS};
    self->engine = engine;
    self->spec = *spec;
    self->opening = opening;
    self->on_change = on_change;
    self->owner = owner;
    self->reclaim = true;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    STAILQ_INIT(&self->submitted);
    STAILQ_INIT(&self->searches);
    engine_attach(engine);
    int code = pthread_create(&self->thread, NULL, run, self);
    if (code) {
        engine_detach(engine, &self->feed);
        free_context(self);
        return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
    }
    *context = self;
    return 0;
}

enum context_state context_state(const struct context *context) {
    return context->state;
}

void context_submit(struct context *context, struct task *task) {
    if (task->kind == TASK_CLOSE)
        context->state = CONTEXT_CLOSING;
    pthread_mutex_lock(&context->lock);
    STAILQ_INSERT_TAIL(&context->submitted, task, link);
    pthread_mutex_unlock(&context->lock);
    pthread_cond_signal(&context->changed);
    if (engine_lets_contexts_spin(context->engine))
        stay_awake(context, clock_monotonic() + awake_seconds);
}

bool context_is_expectant(const struct context *context) {
    return clock_monotonic() < context->awake_until;
}

void context_cancel(struct context *context, bool reclaim) {
    pthread_mutex_lock(&context->lock);
    context->cancelled = true;
    context->reclaim = reclaim;
    pthread_mutex_unlock(&context->lock);
    pthread_cond_signal(&context->changed);
}

void context_destroy(struct context *context) {
    pthread_join(context->thread, NULL);
    free_context(context);
}
