/* Who may change the daemon's streams, by what the kernel knows of a socket's peer. The main thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

/* By name or number. An empty name is NO_GROUP. */
int rights_find_group(const char *name, gid_t *group, struct error *error);

/* True for root, the daemon's own user, and those who were in the group when they connected. */
bool rights_may_manage(int socket, gid_t admin_group);
