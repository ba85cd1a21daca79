#include "worker/spawn.h"

#include "base/integer.h"
#include "worker/main.h"

#include <fcntl.h>
#include <libavutil/avstring.h>
#include <libavutil/cpu.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Leaves out what systemd has told the daemon alone. Release it with free(). */
static char **make_environment(void) {
    static const char *const withheld[] = {
        "CREDENTIALS_DIRECTORY=", "STATE_DIRECTORY=", "NOTIFY_SOCKET=", "LISTEN_", "WATCHDOG_",
        "JOURNAL_STREAM="};
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t i = 0, next = 0; kept && i < count; i++) {
        bool is_withheld = false;
        for (size_t j = 0; j < COUNT_OF(withheld); j++)
            is_withheld |= av_strstart(environ[i], withheld[j], NULL);
        if (!is_withheld)
            kept[next++] = environ[i];
    }
    return kept;
}

/* `given` has, for each of the worker's descriptors, one of ours or -1. Each goes by way of a number that is
 * free in the worker, so that none overwrites another. Returns an errno value. */
static int arrange(posix_spawn_file_actions_t *actions, const int given[WORKER_DESCRIPTORS]) {
    int spare[WORKER_DESCRIPTORS];
    int code = 0;
    for (int i = 0, number = WORKER_DESCRIPTORS; i < WORKER_DESCRIPTORS; number++) {
        bool is_taken = false;
        for (int j = 0; j < WORKER_DESCRIPTORS; j++)
            is_taken |= given[j] == number;
        if (!is_taken)
            spare[i++] = number;
    }
    for (int i = 0; !code && i < WORKER_DESCRIPTORS; i++)
        code = given[i] < 0 ? 0 : posix_spawn_file_actions_adddup2(actions, given[i], spare[i]);
    for (int i = 0; !code && i < WORKER_DESCRIPTORS; i++)
        code = given[i] < 0 ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                            : posix_spawn_file_actions_adddup2(actions, spare[i], i);
    return code;
}

/* The program may have been replaced on the disk since, and its workers must still be its own kind. Signals
 * are blocked until the worker has chosen what to do with them. */
static pid_t run(const struct worker_launch *launch, int control, int output) {
    const int given[WORKER_DESCRIPTORS] = {[STDIN_FILENO] = launch->input == STDIN_FILENO ? STDIN_FILENO : -1,
                                           [STDOUT_FILENO] = -1,
                                           [STDERR_FILENO] = output,
                                           [WORKER_CONTROL_SOCKET] = control,
                                           [WORKER_RULESET] = launch->ruleset,
                                           [WORKER_INPUT] = launch->input > 0 ? launch->input : -1};
    char gpu[16], cores[16];
    snprintf(gpu, sizeof gpu, "%d", launch->gpu);
    snprintf(cores, sizeof cores, "%d", av_cpu_count());
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char **environment = make_environment();
    pid_t id = 0;
    int code = environment ? arrange(&actions, given) : ENOMEM;
    if (!code)
        code = posix_spawn(&id, "/proc/self/exe", &actions, &attributes,
                           (char *[]){"mvec-worker", WORKER_FLAG, gpu, cores, NULL}, environment);
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code ? -code : id;
}

pid_t worker_spawn(const struct worker_launch *launch, int *control, int *output) {
    int ends[4] = {-1, -1, -1, -1};
    const bool connected =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 && pipe2(ends + 2, O_CLOEXEC) == 0;
    const pid_t id = connected ? run(launch, ends[1], ends[3]) : -errno;
    *control = ends[0];
    *output = ends[2];
    for (int i = 0; i < 4; i++)
        if (ends[i] >= 0 && (id < 0 || i % 2))
            close(ends[i]);
    return id;
}
