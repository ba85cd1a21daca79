/* Keeps a daemon in its fleet: sends its heartbeats, and takes and gives up leases. While NATS is away, what
 * it holds stays as it is. Stopping its thread frees all the leases at once. The calls belong to one thread,
 * and do not block. */
#pragma once

#include "fleet/member/liveness.h"
#include "fleet/member/thread.h"
#include "fleet/records/cameras.h"

/* The item of a name_map by camera. */
struct leased_camera {
    uint64_t epoch, revision; /* the latter is of its record */
    struct camera_definition definition;
};

void leased_cameras_clear(struct name_map *cameras);

struct lease_manager {
    struct fleet_thread thread; /* first, so that it leads back here */
    struct random_id id;        /* new for each run of a daemon */
    char name[MAX_NAME_BYTES + 1];
    atomic_int capacity, unassigned;
    _Atomic double owner_seen_at;

    /* Under the lock. */
    struct name_map news; /* a copy of `leased` that the owner has not taken */
    bool has_news;
    struct name_map renewals; /* by camera, the epoch that should end */

    /* The thread's. */
    struct bucket_cache cameras;
    struct liveness liveness;
    struct name_map leased;
    bool is_set_up, has_rights;
    double heartbeat_due, expiry_due, succeeded_at;
};

/* Close it after a failure too. */
int lease_manager_start(struct lease_manager *manager, const struct fleet_thread_config *config,
                        struct random_id id, struct error *error);

/* Call it every second. Without that the heartbeats stop, so that a daemon that hangs loses its cameras. */
void lease_manager_keep_alive(struct lease_manager *manager, int capacity);

/* If the cameras to run have changed, hands all of them over and returns true. */
bool lease_manager_take_cameras(struct lease_manager *manager, struct name_map *cameras);

/* Asks for an epoch after that one, in which a camera can start again. */
void lease_manager_renew(struct lease_manager *manager, const char *name, uint64_t epoch);

void lease_manager_close(struct lease_manager *manager);
