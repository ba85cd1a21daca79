/* Which daemons are alive. Silence is measured in our own heartbeats and not in seconds, so clocks need not
 * agree, and an outage of NATS, in which nobody's get through, kills nobody. The link's thread. */
#pragma once

#include "fleet/mirror.h"

struct roll {
    struct mirror daemons;
    json_t *silences; /* by daemon: its latest revision, and our count of heartbeats when we first had that */
    json_int_t heartbeats;
};

void roll_open(struct roll *roll, const struct link *link);

/* Call it for each heartbeat of ours that was stored, once the mirror has it. */
void roll_count_heartbeat(struct roll *roll);

/* Whether its leases hold. One that we know nothing of gets the usual time to show itself. */
bool roll_is_alive(struct roll *roll, const char *id);

/* Whether it can be counted on to take its share now. `own_id` tells the time. */
bool roll_is_steady(struct roll *roll, const char *id, const char *own_id);

void roll_close(struct roll *roll);
