/* Work that must not hold up the loop. A queue runs its jobs one after another on a thread of its own. The
 * calls belong to the loop's thread, except where it says otherwise. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct job {
    void (*run)(struct job *job);    /* on the queue's thread */
    void (*finish)(struct job *job); /* on the loop's; also for a job that a stopping queue has not run */
    STAILQ_ENTRY(job) link;
};

/* A short piece of a job's work on the loop. It returns true if it is to be called again. */
typedef bool job_step(void *context);

struct job_queue {
    uv_async_t wake; /* first, so that libuv's handle leads back here */
    pthread_t thread, loop_thread;
    bool is_open;
    int unfinished; /* jobs; the loop's own */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(job_list, job) waiting, done;
    job_step *step;
    void *step_context;
    bool stopping, stopped;
};

int job_queue_open(struct job_queue *queue, uv_loop_t *loop, const char *name, struct error *error);

void job_queue_submit(struct job_queue *queue, struct job *job);

/* From a job, or on the loop: has the loop call `step` until it returns false, and waits for that. The loop
 * does its other work in between. Returns false, perhaps before the last step, if the queue is stopping. */
bool job_queue_call(struct job_queue *queue, job_step *step, void *context);

/* The queue keeps the loop running until its present job has ended. It need not be open. */
void job_queue_stop(struct job_queue *queue);
