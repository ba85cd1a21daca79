/* Watches streams wherever in a fleet they run, through outages and changes of owner. One thread. */
#pragma once

#include "fleet/client/fleet_status.h"
#include "fleet/client/stream_tracker.h"
#include "fleet/client/subscriber_config.h"
#include "fleet/nats/message_queue.h"

struct fleet_subscriber {
    struct consumer events; /* first, so that it leads back here */
    struct fleet_subscriber_config config;
    struct fleet_connection conn;
    struct message_queue queue;
    struct stream_tracker tracker;
    struct fleet_status status;
    struct name_map cameras; /* the names of those that the fleet had */
    uint64_t key_changes;    /* the cache's count for that */
    double asked_at, checked_at;
    double replayed_until; /* by the server's clock */
    bool is_away;
};

/* Delivers the start of each stream, and fails if one is unknown. Close it after a failure too. */
int fleet_subscriber_open(struct fleet_subscriber *subscriber, const struct fleet_subscriber_config *config,
                          struct error *error);

/* Delivers what comes within a moment. Fails only where trying again cannot help. */
int fleet_subscriber_poll(struct fleet_subscriber *subscriber, struct error *error);

void fleet_subscriber_close(struct fleet_subscriber *subscriber);
