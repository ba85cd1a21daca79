#include "daemon/socket/socket_file.h"

#include "wire/address.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define INHERITED_NAME "mvecd.socket"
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

static int bind_and_listen(const struct sockaddr_un *address, gid_t group, struct error *error) {
    int fd = new_socket();
    mode_t mask = umask(0117); /* 0660 from the first moment */
    bool bound = fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(mask);
    /* Nobody can connect before listen(). */
    bool grouped = bound && lchown(address->sun_path, (uid_t)-1, group) == 0;
    if (grouped && listen(fd, SOMAXCONN) == 0)
        return fd;
    if (bound && !grouped)
        error_format(error, "cannot give it to socket_group: %s; the daemon's user must be in that group",
                     strerror(errno));
    else
        error_format(error, "cannot listen: %s", strerror(errno));
    if (bound)
        unlink(address->sun_path);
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

/* A descriptor is named after its unit. Of several, only ours is taken. Returns -ENOENT if there are none. */
static int inherit(struct socket_file *file, struct error *error) {
    char **names = NULL;
    int count = sd_listen_fds_with_names(1, &names);
    int fd = -1;
    for (int i = 0; i < count; i++) {
        if (fd < 0 && (count == 1 || !strcmp(names[i], INHERITED_NAME)))
            fd = SD_LISTEN_FDS_START + i;
        free(names[i]);
    }
    free(names);
    if (count <= 0)
        return -ENOENT;
    socklen_t size = sizeof file->address - 1;
    file->address = (struct sockaddr_un){0};
    /* Only a Unix socket tells who its peers are, and only a file keeps strangers out. */
    if (fd < 0 || sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0 ||
        getsockname(fd, (struct sockaddr *)&file->address, &size) < 0 || !*file->address.sun_path)
        return FAIL(error, EINVAL,
                    "systemd must pass a socket named " INHERITED_NAME
                    ", with a path as its ListenStream and Accept=no");
    file->inherited = true;
    return fd;
}

int socket_file_listen(struct socket_file *file, const char *path, gid_t group, struct error *error) {
    file->lock = -1;
    int status = inherit(file, error);
    if (status != -ENOENT)
        return status;
    status = wire_socket_address(path, &file->address, error);
    if (status < 0)
        return status;
    snprintf(file->lock_path, sizeof file->lock_path, "%s.lock", file->address.sun_path);
    if (!strncmp(path, WIRE_SYSTEM_DIRECTORY "/", sizeof WIRE_SYSTEM_DIRECTORY))
        mkdir(WIRE_SYSTEM_DIRECTORY, 0755);
    status = take_lock(file, error);
    if (status == 0)
        status = remove_if_stale(&file->address, error);
    if (status == 0)
        status = bind_and_listen(&file->address, group, error);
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
