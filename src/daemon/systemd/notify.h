/* Tells systemd that the daemon is ready, how it is doing, and that it is not stuck. Without systemd it does
 * nothing. Starts zeroed. The loop's thread. */
#pragma once

#include "daemon/status.h"

enum { SYSTEMD_NOTIFY_STATUS_BYTES = 512 };

struct systemd_notify {
    uv_timer_t timer;
    const struct status_sources *sources; /* NULL unless it is running */
    double watchdog_seconds;
    bool stuck;
    char status[SYSTEMD_NOTIFY_STATUS_BYTES];
};

void systemd_notify_start(struct systemd_notify *notify, uv_loop_t *loop,
                          const struct status_sources *sources);
void systemd_notify_stop(struct systemd_notify *notify);
