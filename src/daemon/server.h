/* The daemon's life: its socket, its clients coming and going, and a clean stop. The main thread. */
#pragma once

#include "motion/backend.h"

struct initial_stream {
    const char *name, *url;
};

struct server_config {
    const char *socket;
    enum backend_kind backend;
    struct stream_options defaults;
    const struct initial_stream *streams;
    int stream_count;
};

/* Returns after SIGTERM or SIGINT, or at once if the daemon cannot start. */
int server_run(const struct server_config *config, struct error *error);
