/* A thread with a connection of its own, so that the daemon's loop never waits for NATS, and fields never
 * hold up a heartbeat or an event. */
#pragma once

#include "fleet/nats/connection.h"

#include <pthread.h>
#include <stdatomic.h>

enum { FLEET_LINGER_SECONDS = 10 };

struct fleet_thread_config {
    const struct fleet_settings *settings; /* must outlast the thread */
    /* Says that there is news, or that the thread has ended. Any thread; must not call back. */
    void (*notify)(void *context);
    void *context;
};

struct fleet_thread {
    struct fleet_thread_config config;
    struct fleet_connection conn;
    void (*run)(struct fleet_thread *thread);
    pthread_t id;
    pthread_mutex_t lock; /* also for all that the thread's owner shares with the thread */
    pthread_cond_t wake;
    bool started, woken;
    atomic_bool stopping, done;
    struct error error; /* under the lock; empty while all is well */
    double failing_since, logged_at;
};

/* Close it after a failure too. */
int fleet_thread_start(struct fleet_thread *thread, const struct fleet_thread_config *config,
                       void (*run)(struct fleet_thread *), struct error *error);

/* On the thread. Returns early once it is woken. */
void fleet_thread_sleep(struct fleet_thread *thread, double seconds);

/* On the thread. Notes how its latest task went, and logs error that lasts, and its end, unless
 * `task` is NULL. */
void fleet_thread_report(struct fleet_thread *thread, const char *task, int status,
                         const struct error *error);

/* On the thread, once it is stopping. Whether NATS may only be holding an election, and is worth
 * waiting for. */
bool fleet_thread_may_linger(const struct fleet_thread *thread);

/* Any thread, without the lock. */
void fleet_thread_wake(struct fleet_thread *thread);
void fleet_thread_stop(struct fleet_thread *thread);
struct error fleet_thread_error(struct fleet_thread *thread);

/* Stops it and waits, which takes no time once it is done. */
void fleet_thread_close(struct fleet_thread *thread);
