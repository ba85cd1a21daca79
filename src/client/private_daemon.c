#include "client/private_daemon.h"

#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 8 };

/* The one beside this program is of the same release. Before it is installed, libtool keeps a program a
 * folder down. */
static void find_program(char *path, size_t size) {
    char own[PATH_MAX] = "";
    const char *folder = realpath("/proc/self/exe", own) ? dirname(own) : "";
    snprintf(path, size, "%s/%smvecd", folder, strstr(folder, "/.libs") ? "../" : "");
    if (access(path, X_OK) < 0)
        snprintf(path, size, "mvecd");
}

/* Returns an errno value. `end` becomes its standard input and output. */
static int spawn(pid_t *process, const char *const *arguments, int end) {
    char path[PATH_MAX + sizeof "/../mvecd"];
    find_program(path, sizeof path);
    const char *all[MAX_ARGUMENTS + 3] = {"mvecd", "--private"};
    for (int i = 0; i < MAX_ARGUMENTS && arguments[i]; i++)
        all[i + 2] = arguments[i];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, end, STDIN_FILENO);
    if (!code)
        code = posix_spawn_file_actions_adddup2(&actions, end, STDOUT_FILENO);
    if (!code)
        code = posix_spawnp(process, path, &actions, &attributes, (char *const *)all, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static bool read_socket(struct private_daemon *self) {
    for (char *next = self->socket; next < self->socket + sizeof self->socket; next++) {
        if (TEMP_FAILURE_RETRY(read(self->lifeline, next, 1)) != 1)
            return false;
        if (*next == '\n') {
            *next = '\0';
            return true;
        }
    }
    return false;
}

int private_daemon_start(struct private_daemon *daemon, const char *const *arguments, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return FAIL(error, EMFILE, "cannot start mvecd: %s", strerror(errno));
    pid_t process = 0;
    const int code = spawn(&process, arguments, ends[1]);
    close(ends[1]);
    if (code) {
        close(ends[0]);
        return FAIL(error, code, "no daemon is running, and mvecd cannot be started: %s", strerror(code));
    }
    *daemon = (struct private_daemon){.process = process, .lifeline = ends[0]};
    if (read_socket(daemon))
        return 0;
    private_daemon_stop(daemon);
    return FAIL(error, EIO, "its own daemon did not start");
}

bool private_daemon_has_died(const struct private_daemon *daemon) {
    siginfo_t ended = {0};
    return daemon->process &&
           (waitid(P_PID, (id_t)daemon->process, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid);
}

void private_daemon_stop(struct private_daemon *daemon) {
    if (!daemon->process)
        return;
    shutdown(daemon->lifeline, SHUT_WR); /* a child of this program may have a copy */
    close(daemon->lifeline);
    TEMP_FAILURE_RETRY(waitpid(daemon->process, NULL, 0));
    *daemon = (struct private_daemon){0};
}
