#include "daemon/socket_file.h"

#include "wire/address.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_USE "another daemon is listening there; stop it, or choose another --socket"

static int take_lock(struct socket_file *file, struct error *error) {
    for (;;) {
        int lock = open(file->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (lock < 0)
            return FAIL(error, EIO, "cannot create the socket: %s; choose another --socket", strerror(errno));
        if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
            close(lock);
            return FAIL(error, EADDRINUSE, IN_USE);
        }
        /* A daemon that stopped just now has unlinked the file, and a lock on that excludes nobody. */
        struct stat held;
        if (fstat(lock, &held) == 0 && held.st_nlink == 0) {
            close(lock);
            continue;
        }
        file->lock = lock;
        return 0;
    }
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int remove_if_stale(const struct sockaddr_un *address, struct error *error) {
    struct stat existing;
    if (lstat(address->sun_path, &existing) < 0)
        return 0;
    if (!S_ISSOCK(existing.st_mode))
        return FAIL(error, ENOTSOCK, "it exists and is not a socket");
    int probe = new_socket();
    bool stale =
        connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return FAIL(error, EADDRINUSE, IN_USE);
    unlink(address->sun_path);
    return 0;
}

static int bind_and_listen(const struct sockaddr_un *address, struct error *error) {
    int fd = new_socket();
    mode_t mask = umask(0117); /* 0660 from the first moment */
    bool bound = fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(mask);
    if (bound && listen(fd, SOMAXCONN) == 0)
        return fd;
    error_format(error, "cannot listen: %s", strerror(errno));
    close(fd);
    return -EIO;
}

static void release_lock(struct socket_file *file) {
    if (file->lock < 0)
        return;
    unlink(file->lock_path);
    close(file->lock);
    file->lock = -1;
}

int socket_file_listen(struct socket_file *file, const char *path, struct error *error) {
    file->lock = -1;
    int status = wire_socket_address(path, &file->address, error);
    if (status < 0)
        return status;
    snprintf(file->lock_path, sizeof file->lock_path, "%s.lock", file->address.sun_path);
    if (!strncmp(path, WIRE_SYSTEM_DIRECTORY "/", sizeof WIRE_SYSTEM_DIRECTORY))
        mkdir(WIRE_SYSTEM_DIRECTORY, 0755);
    status = take_lock(file, error);
    if (status == 0)
        status = remove_if_stale(&file->address, error);
    if (status == 0)
        status = bind_and_listen(&file->address, error);
    if (status < 0) {
        error_format(error, "%s: %s", path, error->text);
        release_lock(file);
    }
    return status;
}

void socket_file_remove(struct socket_file *file) {
    if (file->lock >= 0)
        unlink(file->address.sun_path);
    release_lock(file);
}
