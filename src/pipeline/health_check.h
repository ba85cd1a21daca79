/* A tiny search that an engine can be given at any time. On a GPU that hangs, streams may all stop before
 * they have a frame to search, and the engine would look idle. Any thread. */
#pragma once

#include "pipeline/engine.h"

#include <stdatomic.h>

struct health_check {
    struct engine_feed feed; /* first, so that it leads back here */
    atomic_int state;
    struct picture *picture;
    struct search_job job;
    struct vector vector;
    uint32_t sad;
};

/* It starts zeroed. Close it after a failure too, once the engine's threads have stopped. */
int health_check_open(struct health_check *health_check, struct backend *backend, struct error *error);
void health_check_close(struct health_check *health_check);

/* Makes its job ready, unless that is still under way. */
void health_check_arm(struct health_check *health_check);
