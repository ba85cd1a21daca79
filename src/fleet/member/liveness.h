/* Which daemons are alive. Silence is measured in our own heartbeats and not in seconds, so clocks need not
 * agree, and an outage of NATS, in which nobody's get through, kills nobody. The connection's thread. */
#pragma once

#include "fleet/records/bucket_cache.h"

struct liveness {
    struct bucket_cache daemons;
    struct name_map silences; /* by daemon's id */
    int64_t heartbeats;
};

void liveness_open(struct liveness *liveness, struct fleet_connection *conn);

/* Call it for each heartbeat of ours that was stored, once the cache has it. */
void liveness_count_heartbeat(struct liveness *liveness);

/* Whether its leases hold. One that we know nothing of gets the usual time to show itself. */
bool liveness_is_alive(struct liveness *liveness, const char *id);

/* Whether it can be counted on to take its share now. `own_id` tells the time. */
bool liveness_is_ready(struct liveness *liveness, const char *id, const char *own_id);

void liveness_close(struct liveness *liveness);
