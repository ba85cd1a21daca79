/* Keeps a daemon in its fleet: sends its heartbeats, and takes and gives up leases. While NATS is away, what
 * it holds stays as it is. Stopping its worker frees all the leases at once. The calls belong to one thread,
 * and do not block. */
#pragma once

#include "fleet/roll.h"
#include "fleet/worker.h"

struct keeper {
    struct worker worker; /* first, so that it leads back here */
    struct random_id id;  /* new for each run of a daemon */
    char name[MAX_NAME_BYTES + 1];
    atomic_int capacity, unassigned;
    _Atomic double owner_seen_at;

    /* Under the lock. */
    json_t *news, *renewals;

    /* The thread's. */
    struct mirror cameras;
    struct roll roll;
    json_t *holdings;
    bool is_set_up, is_proven;
    double heartbeat_due, expiry_due, succeeded_at;
};

/* Close it after a failure too. */
int keeper_start(struct keeper *keeper, const struct worker_config *config, struct random_id id,
                 struct error *error);

/* Call it every second. Without that the heartbeats stop, so that a daemon that hangs loses its cameras. */
void keeper_vouch(struct keeper *keeper, int capacity);

/* All the cameras to run, by name: {"epoch", "url", "options" or "refusal"}; or NULL if that has not changed.
 * Release it, and do not change it. */
json_t *keeper_take_holdings(struct keeper *keeper);

/* Asks for an epoch after that one, in which a camera can start again. */
void keeper_renew(struct keeper *keeper, const char *name, uint64_t epoch);

void keeper_close(struct keeper *keeper);
