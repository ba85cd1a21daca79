/* The daemon's life: its socket, its clients coming and going, its signals, and a clean stop. The main
 * thread. */
#pragma once

#include "daemon/streams/reconcile.h"

struct server_config {
    const char *socket, *state_directory; /* the latter may be empty */
    const struct daemon_settings *settings;
    const struct launch *launch;
    struct config *config;                /* freed once its streams have started */
    void (*on_ready)(const char *socket); /* or NULL */
};

/* Returns after SIGTERM or SIGINT, or at once if the daemon cannot start. */
int server_run(const struct server_config *config, struct error *error);
