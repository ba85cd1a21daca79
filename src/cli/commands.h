/* The commands of `mvec`. Each gets the arguments from its own name on, and returns the exit status. */
#pragma once

#include "base/log.h"
#include "client/mvec.h"
#include "options/flags.h"

#include <stdlib.h>
#include <string.h>

#define SOCKET_FLAG(value)                                                                                   \
    { "socket", "PATH", "the daemon's socket ($MVEC_SOCKET, or the usual places)", value }

int command_estimate(int argc, char **argv);
int command_render(int argc, char **argv);
int command_denoise(int argc, char **argv);
int command_probe(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_add(int argc, char **argv);
int command_remove(int argc, char **argv);
int command_set(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_status(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_web(int argc, char **argv);
int command_history(int argc, char **argv);
int command_mqtt(int argc, char **argv);

/* Whether the daemon refused the latest request for an option that the user typed. */
static inline bool command_was_misused(void) {
    return !strcmp(mvec_error_code(), "unknown_option") || !strcmp(mvec_error_code(), "bad_value");
}

/* Closes the client, and turns the result of a libmvec call into an exit status and a message. */
static inline int command_finish(mvec_client *client, int status) {
    if (status < 0)
        log_error("%s", mvec_error());
    mvec_close(client);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
