#include "daemon/socket/rights.h"

#include "base/text.h"

#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int rights_find_group(const char *name, gid_t *group, struct error *error) {
    *group = NO_GROUP;
    if (!*name)
        return 0;
    const struct group *found = getgrnam(name);
    char *end = NULL;
    long long number = strtoll(name, &end, 10);
    if (!found && (*end || number < 0 || number >= NO_GROUP))
        return FAIL(error, EINVAL, "there is no group named '%.*s'", text_quotable(name), name);
    *group = found ? found->gr_gid : (gid_t)number;
    return 0;
}

static bool has_supplementary_group(int socket, gid_t group) {
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

static bool is_in_group(int socket, const struct ucred *peer, gid_t group) {
    return group != NO_GROUP && (peer->gid == group || has_supplementary_group(socket, group));
}

struct peer rights_of_peer(int socket, struct client_groups groups) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return (struct peer){.user = (uid_t)-1};
    const bool may_manage =
        peer.uid == 0 || peer.uid == geteuid() || is_in_group(socket, &peer, groups.admin);
    return (struct peer){peer.pid, peer.uid, may_manage,
                         may_manage || is_in_group(socket, &peer, groups.picture)};
}
