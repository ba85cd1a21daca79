/* Who may change the daemon's streams or see their pictures, by what the kernel knows of a socket's peer.
 * Each call belongs to one thread at a time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

/* By name or number. An empty name is NO_GROUP. */
int rights_find_group(const char *name, gid_t *group, struct error *error);

struct peer {
    pid_t process;
    uid_t user;
    bool may_manage; /* it is root or the daemon's own user, or was in the group when it connected */
    bool may_see;    /* it may manage, or was in the group for pictures */
};

struct client_groups {
    gid_t admin, picture;
};

struct peer rights_of_peer(int socket, struct client_groups groups);
