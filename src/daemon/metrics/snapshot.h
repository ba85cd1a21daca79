/* A copy of the daemon's counts, quick to take on the loop's thread, and then read on any. */
#pragma once

#include "daemon/requests/client_contexts.h"
#include "daemon/streams/fleet_member.h"

struct snapshot {
    struct {
        const struct backend_info *backend; /* lasts as long as the engines */
        struct engine_stats stats;
    } engines[MAX_GPUS];
    int engine_count, clients, stream_count;
    int64_t client_bytes, client_limit_bytes;
    struct context_usage context_usage;
    struct histogram loop_waits;
    bool reload_failed, in_fleet;
    struct fleet_member_stats fleet;
    struct served_stream_stats streams[];
};
