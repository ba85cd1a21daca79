#include "cli/private_daemon.h"

#include "base/clock.h"
#include "base/log.h"
#include "client/mvec.h"

#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is the one beside this program, so that the two are of one release. It has a process group of its own,
 * so that after Ctrl-C it serves until it is stopped from here. */
static _Noreturn void become_daemon(pid_t parent, const char *socket, const char *state_directory) {
    char own[PATH_MAX] = "";
    char path[PATH_MAX + sizeof "/mvecd"];
    snprintf(path, sizeof path, "%s/mvecd", realpath("/proc/self/exe", own) ? dirname(own) : ".");
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent)
        execl(path, "mvecd", "--socket", socket, "--state-directory", state_directory, "--log-level",
              "warning", NULL);
    log_error("%s: %s", path, strerror(errno));
    _exit(EXIT_FAILURE);
}

int private_daemon_start(struct private_daemon *daemon, const char *socket, const char *state_directory,
                         struct error *error) {
    if (socket) {
        snprintf(daemon->socket, sizeof daemon->socket, "%s", socket);
    } else {
        const char *runtime = getenv("XDG_RUNTIME_DIR");
        snprintf(daemon->directory, sizeof daemon->directory, "%s/mvec-XXXXXX",
                 runtime && *runtime ? runtime : "/tmp");
        if (!mkdtemp(daemon->directory))
            return FAIL(error, EIO, "%s: cannot create it: %s", daemon->directory, strerror(errno));
        snprintf(daemon->socket, sizeof daemon->socket, "%s/mvecd.sock", daemon->directory);
    }
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0)
        return FAIL(error, EAGAIN, "cannot start a daemon: %s", strerror(errno));
    if (child == 0)
        become_daemon(parent, daemon->socket, state_directory);
    daemon->process = child;
    mvec_client *client = NULL;
    while (mvec_connect(daemon->socket, &client) < 0) {
        if (private_daemon_has_died(daemon))
            return FAIL(error, EIO, "its own daemon did not start");
        clock_sleep_until(clock_monotonic() + 0.02);
    }
    mvec_close(client);
    return 0;
}

bool private_daemon_has_died(struct private_daemon *daemon) {
    if (!daemon->process || waitpid(daemon->process, NULL, WNOHANG) == 0)
        return false;
    daemon->process = 0;
    return true;
}

void private_daemon_stop(struct private_daemon *daemon) {
    if (daemon->process && kill(daemon->process, SIGTERM) == 0)
        waitpid(daemon->process, NULL, 0);
    if (*daemon->directory)
        rmdir(daemon->directory);
    *daemon = (struct private_daemon){0};
}
