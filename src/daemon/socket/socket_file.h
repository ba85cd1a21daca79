/* The listening socket and its file. A lock beside it shows whether its daemon is alive. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

struct socket_file {
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
    int lock;
    bool inherited;
};

/* Returns the listening descriptor: the one that systemd has passed, or else a new one. Refuses a socket that
 * is in use, and replaces a stale one. Call it before starting threads, as it changes the umask for a moment.
 */
int socket_file_listen(struct socket_file *file, const char *path, gid_t group, struct error *error);

/* Removes the socket and its lock, unless that has been done, or it is systemd's. */
void socket_file_remove(struct socket_file *file);
