#include "daemon/job_queue.h"

#include "base/clock.h"

/* Then the loop moves on. */
static const double seconds_of_steps = 0.0005;

static void *run_jobs(void *argument) {
    struct job_queue *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        struct job *job = STAILQ_FIRST(&self->waiting);
        if (!job) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        pthread_mutex_unlock(&self->lock);
        job->run(job);
        pthread_mutex_lock(&self->lock);
        STAILQ_INSERT_TAIL(&self->done, job, link);
        uv_async_send(&self->wake);
    }
    STAILQ_CONCAT(&self->done, &self->waiting);
    self->stopped = true;
    uv_async_send(&self->wake);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void take_steps(struct job_queue *self, job_step *step, void *context) {
    for (const double until = clock_monotonic() + seconds_of_steps; step(context);) {
        if (clock_monotonic() >= until) {
            uv_async_send(&self->wake);
            return;
        }
    }
    pthread_mutex_lock(&self->lock);
    self->step = NULL;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
}

static void on_wake(uv_async_t *wake) {
    struct job_queue *self = (struct job_queue *)wake;
    struct job_list done = STAILQ_HEAD_INITIALIZER(done);
    pthread_mutex_lock(&self->lock);
    STAILQ_CONCAT(&done, &self->done);
    job_step *step = self->stopping ? NULL : self->step;
    void *context = self->step_context;
    const bool stopped = self->stopped;
    pthread_mutex_unlock(&self->lock);
    for (struct job *job = STAILQ_FIRST(&done), *next = NULL; job; job = next) {
        next = STAILQ_NEXT(job, link);
        self->unfinished--;
        job->finish(job);
    }
    if (step)
        take_steps(self, step, context);
    if (stopped) {
        pthread_join(self->thread, NULL);
        uv_close((uv_handle_t *)wake, NULL);
    }
}

int job_queue_open(struct job_queue *queue, uv_loop_t *loop, const char *name, struct error *error) {
    *queue = (struct job_queue){.loop_thread = pthread_self(),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&queue->waiting);
    STAILQ_INIT(&queue->done);
    uv_async_init(loop, &queue->wake, on_wake);
    if (pthread_create(&queue->thread, NULL, run_jobs, queue) != 0) {
        uv_close((uv_handle_t *)&queue->wake, NULL);
        return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
    }
    pthread_setname_np(queue->thread, name);
    queue->is_open = true;
    return 0;
}

void job_queue_submit(struct job_queue *queue, struct job *job) {
    if (!queue->is_open) {
        job->finish(job);
        return;
    }
    queue->unfinished++;
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->waiting, job, link);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

bool job_queue_call(struct job_queue *queue, job_step *step, void *context) {
    if (pthread_equal(pthread_self(), queue->loop_thread)) {
        while (step(context))
            continue;
        return true;
    }
    pthread_mutex_lock(&queue->lock);
    queue->step = step;
    queue->step_context = context;
    pthread_mutex_unlock(&queue->lock);
    uv_async_send(&queue->wake);
    pthread_mutex_lock(&queue->lock);
    while (queue->step && !queue->stopping)
        pthread_cond_wait(&queue->changed, &queue->lock);
    const bool is_done = !queue->step;
    pthread_mutex_unlock(&queue->lock);
    return is_done;
}

void job_queue_stop(struct job_queue *queue) {
    if (!queue->is_open)
        return;
    queue->is_open = false;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}
