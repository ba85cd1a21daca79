#include "daemon/systemd/notify.h"

#include "base/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

enum { TICKS_PER_WATCHDOG = 4 };

static void report_status(struct systemd_notify *self) {
    char status[sizeof self->status];
    status_summarize(self->sources, status, sizeof status);
    if (strcmp(status, self->status) != 0 && sd_notifyf(0, "STATUS=%s", status) > 0)
        memcpy(self->status, status, sizeof status);
}

/* That this runs shows that the loop is alive. Cameras have no say: only a search that was begun can be late.
 */
static void feed_watchdog(struct systemd_notify *self) {
    bool stuck = false;
    for (int i = 0; i < self->sources->engines->count; i++) {
        struct engine *engine = self->sources->engines->engines[i];
        stuck |= engine_stats(engine).overdue > self->watchdog_seconds / 2;
        engine_check_health(engine);
    }
    if (stuck && !self->stuck)
        log_error("a search is stuck; the watchdog will end the daemon unless it finishes");
    if (!stuck && self->stuck)
        log_info("the search has finished after all");
    self->stuck = stuck;
    if (!stuck)
        sd_notify(0, "WATCHDOG=1");
}

static void on_tick(uv_timer_t *timer) {
    struct systemd_notify *self = timer->data;
    report_status(self);
    if (isfinite(self->watchdog_seconds))
        feed_watchdog(self);
}

void systemd_notify_start(struct systemd_notify *notify, uv_loop_t *loop,
                          const struct status_sources *sources) {
    if (!getenv("NOTIFY_SOCKET"))
        return;
    uint64_t microseconds = 0;
    notify->sources = sources;
    notify->watchdog_seconds =
        sd_watchdog_enabled(0, &microseconds) > 0 ? (double)microseconds / 1e6 : INFINITY;
    uint64_t tick_ms = (uint64_t)ceil(1000 * fmin(1, notify->watchdog_seconds / TICKS_PER_WATCHDOG));
    uv_timer_init(loop, &notify->timer);
    notify->timer.data = notify;
    uv_timer_start(&notify->timer, on_tick, tick_ms, tick_ms);
    report_status(notify);
    sd_notify(0, "READY=1");
}

void systemd_notify_stop(struct systemd_notify *notify) {
    if (!notify->sources)
        return;
    sd_notify(0, "STOPPING=1\nSTATUS=");
    uv_close((uv_handle_t *)&notify->timer, NULL);
    notify->sources = NULL;
}
