/* A thread with a link of its own, so that the daemon's loop never waits for NATS, and fields never hold up a
 * heartbeat or an event. */
#pragma once

#include "fleet/link.h"

#include <pthread.h>
#include <stdatomic.h>

enum { WORKER_LINGER_SECONDS = 10 };

struct worker_config {
    const struct fleet_settings *settings; /* must outlast the worker */
    /* Says that there is news, or that the thread has ended. Any thread; must not call back. */
    void (*notify)(void *context);
    void *context;
};

struct worker {
    struct worker_config config;
    struct link link;
    void (*run)(struct worker *worker);
    pthread_t thread;
    pthread_mutex_t lock; /* also for all that the worker's owner shares with the thread */
    pthread_cond_t wake;
    bool started, woken;
    atomic_bool stopping, done;
    struct error trouble; /* under the lock; empty while all is well */
    double troubled_at, complained_at;
};

/* Close it after a failure too. */
int worker_start(struct worker *worker, const struct worker_config *config, void (*run)(struct worker *),
                 struct error *error);

/* The worker's thread. Returns early once it is woken. */
void worker_sleep(struct worker *worker, double seconds);

/* The worker's thread. Notes how its latest task went, and logs trouble that lasts, and its end, unless
 * `task` is NULL. */
void worker_report(struct worker *worker, const char *task, int status, const struct error *error);

/* The worker's thread, once it is stopping. Whether NATS may only be holding an election, and is worth
 * waiting for. */
bool worker_may_linger(const struct worker *worker);

/* Any thread, without the lock. */
void worker_wake(struct worker *worker);
void worker_stop(struct worker *worker);
struct error worker_trouble(struct worker *worker);

/* Stops it and waits, which takes no time once it is done. */
void worker_close(struct worker *worker);
