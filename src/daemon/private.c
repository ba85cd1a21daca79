#include "daemon/private.h"

#include "base/integer.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[PATH_MAX];

int private_prepare(const char **socket, struct error *error) {
    static const char *const inherited[] = {"LISTEN_FDS", "NOTIFY_SOCKET", "WATCHDOG_USEC",
                                            "STATE_DIRECTORY"};
    static char path[PATH_MAX + sizeof "/mvecd.sock"];
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        unsetenv(inherited[i]);
    setsid(); /* so that after Ctrl-C it serves until the program has finished */
    if (*socket)
        return 0;
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    snprintf(directory, sizeof directory, "%s/mvec-XXXXXX",
             runtime && access(runtime, W_OK) == 0 ? runtime : "/tmp");
    if (!mkdtemp(directory))
        return FAIL(error, EIO, "%s: cannot create it: %s", directory, strerror(errno));
    snprintf(path, sizeof path, "%s/mvecd.sock", directory);
    *socket = path;
    return 0;
}

static void *await_end_of_input(void *unused) {
    char byte = 0;
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);)
        count = read(STDIN_FILENO, &byte, 1);
    kill(getpid(), SIGTERM);
    return unused;
}

void private_announce(const char *socket) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, await_end_of_input, NULL) != 0) {
        raise(SIGTERM);
        return;
    }
    pthread_detach(thread);
    dprintf(STDOUT_FILENO, "%s\n", socket);
}

void private_clean_up(void) {
    if (*directory)
        rmdir(directory);
}
