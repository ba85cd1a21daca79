/* Where the socket is, as daemon and clients agree. Any thread. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/un.h>

#define WIRE_SYSTEM_DIRECTORY "/run/mvecd"

struct socket_paths {
    char path[2][PATH_MAX];
    int count;
};

/* `given`, else $MVEC_SOCKET, else the user's socket and the system's. A daemon takes the first. */
void wire_socket_paths(const char *given, struct socket_paths *paths);

/* Refuses a path that the kernel's address would cut short. */
int wire_socket_address(const char *path, struct sockaddr_un *address, struct error *error);
