/* Keeps a daemon in its fleet: sends its heartbeats, and takes and gives up leases. While NATS is away, what
 * it holds stays as it is. Stopping its thread frees all the leases at once. The calls belong to one thread,
 * and do not block. */
#pragma once

#include "fleet/member/liveness.h"
#include "fleet/member/thread.h"

struct lease_manager {
    struct fleet_thread thread; /* first, so that it leads back here */
    struct random_id id;        /* new for each run of a daemon */
    char name[MAX_NAME_BYTES + 1];
    atomic_int capacity, unassigned;
    _Atomic double owner_seen_at;

    /* Under the lock. */
    json_t *news, *renewals;

    /* The thread's. */
    struct bucket_cache cameras;
    struct liveness liveness;
    json_t *leased;
    bool is_set_up, has_rights;
    double heartbeat_due, expiry_due, succeeded_at;
};

/* Close it after a failure too. */
int lease_manager_start(struct lease_manager *manager, const struct fleet_thread_config *config,
                        struct random_id id, struct error *error);

/* Call it every second. Without that the heartbeats stop, so that a daemon that hangs loses its cameras. */
void lease_manager_keep_alive(struct lease_manager *manager, int capacity);

/* All the cameras to run, by name: {"epoch", "url", "options" or "refusal"}; or NULL if that has not changed.
 * Release it, and do not change it. */
json_t *lease_manager_take_cameras(struct lease_manager *manager);

/* Asks for an epoch after that one, in which a camera can start again. */
void lease_manager_renew(struct lease_manager *manager, const char *name, uint64_t epoch);

void lease_manager_close(struct lease_manager *manager);
