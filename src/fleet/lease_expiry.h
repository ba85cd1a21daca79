/* Erases the leases of cameras that are gone. Their highest epoch stays, in one record for all. The link's
 * thread. */
#pragma once

#include "fleet/roll.h"

/* In a heartbeat, it says that the daemon starts each epoch above that record's. */
#define HEEDS_FLOOR_KEY "heeds_floor"

/* Does nothing unless it falls to this daemon, and leaves for later what it cannot do within `seconds`. Fails
 * as store_write() does. */
int lease_expiry_run(const struct mirror *cameras, struct roll *roll, const char *own_id, double seconds,
                     struct error *error);
