/* Erases the leases of cameras that are gone. Their highest epoch stays, in one record for all. The
 * connection's thread. */
#pragma once

#include "fleet/member/liveness.h"

/* Does nothing unless it falls to this daemon, and leaves for later what it cannot do within `seconds`. Fails
 * as store_write() does. */
int lease_expiry_run(const struct bucket_cache *cameras, struct liveness *liveness, const char *own_id,
                     double seconds, struct error *error);
