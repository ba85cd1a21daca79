#include "wire/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void wire_socket_paths(const char *given, struct socket_paths *paths) {
    const char *chosen = given ? given : environment("MVEC_SOCKET");
    const char *runtime = environment("XDG_RUNTIME_DIR");
    paths->count = 0;
    if (!chosen && runtime)
        snprintf(paths->path[paths->count++], PATH_MAX, "%s/mvecd.sock", runtime);
    snprintf(paths->path[paths->count++], PATH_MAX, "%s",
             chosen ? chosen : WIRE_SYSTEM_DIRECTORY "/mvecd.sock");
}

int wire_socket_address(const char *path, struct sockaddr_un *address, struct error *error) {
    size_t length = strlen(path);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!length)
        return FAIL(error, EINVAL, "the socket's path is empty");
    if (length >= sizeof address->sun_path)
        return FAIL(error, ENAMETOOLONG, "%s: a socket's path can be at most %zu bytes long", path,
                    sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, length);
    return 0;
}
