#include "fleet/worker.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

/* A change of server is not worth a line, and neither is each change of cause. */
enum { QUIET_SECONDS = 2, REPEAT_SECONDS = 60 };

static void *work(void *argument) {
    struct worker *self = argument;
    self->run(self);
    self->done = true;
    self->config.notify(self->config.context);
    return NULL;
}

int worker_start(struct worker *worker, const struct worker_config *config, void (*run)(struct worker *),
                 struct error *error) {
    *worker = (struct worker){
        .config = *config, .run = run, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    error_format(&worker->trouble, "still connecting");
    int status = link_open(&worker->link, config->settings, LINK_OF_DAEMON, error);
    int code = status == 0 ? pthread_create(&worker->thread, NULL, work, worker) : 0;
    worker->started = status == 0 && !code;
    return code ? FAIL(error, EAGAIN, "cannot start a thread for the fleet: %s", strerror(code)) : status;
}

void worker_sleep(struct worker *worker, double seconds) {
    const struct timespec due = clock_timespec(clock_monotonic() + seconds);
    pthread_mutex_lock(&worker->lock);
    while (!worker->woken && pthread_cond_clockwait(&worker->wake, &worker->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    worker->woken = false;
    pthread_mutex_unlock(&worker->lock);
}

static bool is_worth_a_line(const struct worker *self, const struct error *error, double now) {
    if (self->complained_at == 0)
        return now - self->troubled_at > QUIET_SECONDS;
    return now - self->complained_at > REPEAT_SECONDS && strcmp(self->trouble.text, error->text) != 0;
}

void worker_report(struct worker *worker, const char *task, int status, const struct error *error) {
    const double now = clock_monotonic();
    if (status >= 0) {
        if (worker->complained_at > 0)
            log_info("%s: working again, after %.0f s", task, now - worker->troubled_at);
        worker->troubled_at = worker->complained_at = 0;
    } else if (worker->troubled_at == 0) {
        worker->troubled_at = now;
    } else if (task && is_worth_a_line(worker, error, now)) {
        log_warning("%s: %s; still trying", task, error->text);
        worker->complained_at = now;
    }
    pthread_mutex_lock(&worker->lock);
    error_format(&worker->trouble, "%s", status < 0 ? error->text : "");
    pthread_mutex_unlock(&worker->lock);
}

bool worker_may_linger(const struct worker *worker) {
    return worker->link.nats &&
           (worker->troubled_at == 0 || clock_monotonic() - worker->troubled_at < WORKER_LINGER_SECONDS);
}

void worker_wake(struct worker *worker) {
    pthread_mutex_lock(&worker->lock);
    worker->woken = true;
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->lock);
}

void worker_stop(struct worker *worker) {
    worker->stopping = true;
    worker_wake(worker);
}

struct error worker_trouble(struct worker *worker) {
    pthread_mutex_lock(&worker->lock);
    const struct error trouble = worker->trouble;
    pthread_mutex_unlock(&worker->lock);
    return trouble;
}

void worker_close(struct worker *worker) {
    if (worker->started) {
        worker_stop(worker);
        pthread_join(worker->thread, NULL);
    }
    link_close(&worker->link);
}
