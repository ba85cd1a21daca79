/* Tells systemd that the daemon is ready, how it is doing, and that it is not stuck. Without systemd it does
 * nothing. Starts zeroed. The loop's thread. */
#pragma once

#include "daemon/hub.h"

enum { NOTIFIER_STATUS_BYTES = 512 };

struct notifier {
    uv_timer_t timer;
    const struct hub *hub; /* NULL unless it is running */
    double watchdog_seconds;
    bool stuck;
    char status[NOTIFIER_STATUS_BYTES];
};

void notifier_start(struct notifier *notifier, const struct hub *hub);
void notifier_stop(struct notifier *notifier);
