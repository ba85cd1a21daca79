#include "daemon/systemd/notify.h"

#include "base/log.h"
#include "daemon/streams/reconcile.h"

#include <libavutil/avstring.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

enum { TICKS_PER_WATCHDOG = 4 };

static void describe(const struct hub *hub, char *out, size_t size) {
    int counts[SERVED_STATES] = {0};
    for (int i = 0; i < hub->stream_count; i++)
        counts[served_stream_state(hub->streams[i])]++;
    snprintf(out, size, "%d stream%s", hub->stream_count, hub->stream_count == 1 ? "" : "s");
    for (int state = 0, shown = 0; state < SERVED_STATES; state++)
        if (counts[state])
            av_strlcatf(out, size, "%s %d %s", shown++ ? "," : ":", counts[state],
                        served_stream_state_names[state]);
    const struct backend_info *backend = hub_backend(hub, 0);
    av_strlcatf(out, size, "; %d client%s; backend %s (%s)%s", hub->client_count,
                hub->client_count == 1 ? "" : "s", backend_kind_name(backend->kind), backend->device,
                hub->reconciler->reload_failed ? "; the last reload failed" : "");
}

static void report_status(struct systemd_notify *self) {
    char status[sizeof self->status];
    describe(self->hub, status, sizeof status);
    if (strcmp(status, self->status) != 0 && sd_notifyf(0, "STATUS=%s", status) > 0)
        memcpy(self->status, status, sizeof status);
}

/* That this runs shows that the loop is alive. Cameras have no say: only a search that was begun can be late.
 */
static void feed_watchdog(struct systemd_notify *self) {
    bool stuck = false;
    for (int i = 0; i < self->hub->engines.count; i++) {
        struct engine *engine = self->hub->engines.engines[i];
        stuck |= engine_vitals(engine).overdue > self->watchdog_seconds / 2;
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

void systemd_notify_start(struct systemd_notify *systemd_notify, const struct hub *hub) {
    if (!getenv("NOTIFY_SOCKET"))
        return;
    uint64_t microseconds = 0;
    systemd_notify->hub = hub;
    systemd_notify->watchdog_seconds =
        sd_watchdog_enabled(0, &microseconds) > 0 ? (double)microseconds / 1e6 : INFINITY;
    uint64_t tick_ms = (uint64_t)ceil(1000 * fmin(1, systemd_notify->watchdog_seconds / TICKS_PER_WATCHDOG));
    uv_timer_init(hub->loop, &systemd_notify->timer);
    systemd_notify->timer.data = systemd_notify;
    uv_timer_start(&systemd_notify->timer, on_tick, tick_ms, tick_ms);
    report_status(systemd_notify);
    sd_notify(0, "READY=1");
}

void systemd_notify_stop(struct systemd_notify *systemd_notify) {
    if (!systemd_notify->hub)
        return;
    sd_notify(0, "STOPPING=1\nSTATUS=");
    uv_close((uv_handle_t *)&systemd_notify->timer, NULL);
    systemd_notify->hub = NULL;
}
