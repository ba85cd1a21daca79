/* A daemon that a program starts for itself. It ends with the program, even if that is killed. One thread at
 * a time. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed. */
struct private_daemon {
    pid_t process; /* or 0 */
    int lifeline;  /* the daemon stops when this is closed */
    char socket[PATH_MAX];
};

/* Returns once it listens. `arguments` are up to 8 more for mvecd, and end with NULL. */
int private_daemon_start(struct private_daemon *daemon, const char *const *arguments, struct error *error);

bool private_daemon_has_died(const struct private_daemon *daemon);

void private_daemon_stop(struct private_daemon *daemon);
