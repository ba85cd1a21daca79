#include "fleet/member/thread.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

/* A change of server is not worth a line, and neither is each change of cause. */
enum { QUIET_SECONDS = 2, REPEAT_SECONDS = 60 };

static void *work(void *argument) {
    struct fleet_thread *self = argument;
    self->run(self);
    self->done = true;
    self->config.notify(self->config.context);
    return NULL;
}

int fleet_thread_start(struct fleet_thread *thread, const struct fleet_thread_config *config,
                       void (*run)(struct fleet_thread *), struct error *error) {
    *thread = (struct fleet_thread){
        .config = *config, .run = run, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    error_format(&thread->error, "still connecting");
    int status = fleet_connection_open(&thread->conn, config->settings, FLEET_ROLE_DAEMON, error);
    int code = status == 0 ? pthread_create(&thread->id, NULL, work, thread) : 0;
    thread->started = status == 0 && !code;
    return code ? FAIL(error, EAGAIN, "cannot start a thread for the fleet: %s", strerror(code)) : status;
}

void fleet_thread_sleep(struct fleet_thread *thread, double seconds) {
    const struct timespec due = clock_timespec(clock_monotonic() + seconds);
    pthread_mutex_lock(&thread->lock);
    while (!thread->woken && pthread_cond_clockwait(&thread->wake, &thread->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    thread->woken = false;
    pthread_mutex_unlock(&thread->lock);
}

static bool is_worth_a_line(const struct fleet_thread *self, const struct error *error, double now) {
    if (self->logged_at == 0)
        return now - self->failing_since > QUIET_SECONDS;
    return now - self->logged_at > REPEAT_SECONDS && strcmp(self->error.text, error->text) != 0;
}

void fleet_thread_report(struct fleet_thread *thread, const char *task, int status,
                         const struct error *error) {
    const double now = clock_monotonic();
    if (status >= 0) {
        if (thread->logged_at > 0)
            log_info("%s: working again, after %.0f s", task, now - thread->failing_since);
        thread->failing_since = thread->logged_at = 0;
    } else if (thread->failing_since == 0) {
        thread->failing_since = now;
    } else if (task && is_worth_a_line(thread, error, now)) {
        log_warning("%s: %s; still trying", task, error->text);
        thread->logged_at = now;
    }
    pthread_mutex_lock(&thread->lock);
    error_format(&thread->error, "%s", status < 0 ? error->text : "");
    pthread_mutex_unlock(&thread->lock);
}

bool fleet_thread_may_linger(const struct fleet_thread *thread) {
    return thread->conn.nats &&
           (thread->failing_since == 0 || clock_monotonic() - thread->failing_since < FLEET_LINGER_SECONDS);
}

void fleet_thread_wake(struct fleet_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    thread->woken = true;
    pthread_cond_signal(&thread->wake);
    pthread_mutex_unlock(&thread->lock);
}

void fleet_thread_stop(struct fleet_thread *thread) {
    thread->stopping = true;
    fleet_thread_wake(thread);
}

struct error fleet_thread_error(struct fleet_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    const struct error error = thread->error;
    pthread_mutex_unlock(&thread->lock);
    return error;
}

void fleet_thread_close(struct fleet_thread *thread) {
    if (thread->started) {
        fleet_thread_stop(thread);
        pthread_join(thread->id, NULL);
    }
    fleet_connection_close(&thread->conn);
}
