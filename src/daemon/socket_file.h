/* The listening socket and its file. A lock beside it shows whether its daemon is alive. */
#pragma once

#include "base/error.h"

#include <sys/un.h>

struct socket_file {
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
    int lock;
};

/* Returns the listening descriptor. Refuses a socket that is in use, and replaces a stale one. Call it before
 * starting threads, as it changes the umask for a moment. */
int socket_file_listen(struct socket_file *file, const char *path, struct error *error);

/* Removes the socket and its lock, if that has not been done. */
void socket_file_remove(struct socket_file *file);
