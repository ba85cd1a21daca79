/* A daemon that a command starts for itself. It ends with the program, even if that is killed. The main
 * thread, before any other is started. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed. */
struct private_daemon {
    pid_t process;            /* or 0 */
    char directory[PATH_MAX]; /* of its socket, or empty */
    char socket[PATH_MAX + sizeof "/mvecd.sock"];
};

/* Returns once it answers. `socket` is NULL for one in a directory of its own. Stop it after a failure too.
 */
int private_daemon_start(struct private_daemon *daemon, const char *socket, const char *state_directory,
                         struct error *error);

bool private_daemon_has_died(struct private_daemon *daemon);

void private_daemon_stop(struct private_daemon *daemon);
