#include "web/probe_process.h"

#include "cli/interrupt.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_MS = 90000, WAIT_MS = 100 };

/* The child has each as the descriptor of that number. */
enum probe_file { URL_FILE = STDIN_FILENO, REPORT_FILE = STDOUT_FILENO, PASSWORD_FILE = 3, PROBE_FILES };

static int file_holding(const char *text) {
    const int fd = memfd_create("mvec-probe", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text))
        return fd;
    close(fd);
    return -1;
}

/* Returns an errno value. */
static int start(const int files[PROBE_FILES], char *user_word, bool has_password, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = 0;
    for (int number = 0; !code && number < PROBE_FILES; number++)
        code =
            number == STDERR_FILENO ? 0 : posix_spawn_file_actions_adddup2(&actions, files[number], number);
    char *words[] = {"mvec",
                     "probe",
                     "--json",
                     "--url-file",
                     "/dev/fd/0",
                     user_word,
                     has_password ? "password_file=/dev/fd/3" : NULL,
                     NULL};
    if (!code)
        code = posix_spawn(child, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static void await(pid_t child) {
    for (int waited = 0; waitpid(child, NULL, WNOHANG) == 0; waited += WAIT_MS) {
        if (waited >= LONGEST_MS || interrupt_has_come())
            kill(child, SIGKILL);
        poll(NULL, 0, WAIT_MS);
    }
}

int probe_process_run(const char *url, const char *user, const char *password, json_t **report,
                      struct error *error) {
    const int files[PROBE_FILES] = {[URL_FILE] = file_holding(url),
                                    [REPORT_FILE] = file_holding(""),
                                    [STDERR_FILENO] = -1,
                                    [PASSWORD_FILE] = file_holding(password)};
    char *user_word = av_asprintf("user=%s", user);
    pid_t child = 0;
    const int code = user_word ? start(files, user_word, *password, &child) : ENOMEM;
    av_free(user_word);
    if (!code)
        await(child);
    *report = !code && lseek(files[REPORT_FILE], 0, SEEK_SET) == 0 ? json_loadfd(files[REPORT_FILE], 0, NULL)
                                                                   : NULL;
    for (int i = 0; i < PROBE_FILES; i++)
        if (files[i] >= 0)
            close(files[i]);
    if (code)
        return FAIL(error, EAGAIN, "cannot start the probe: %s", strerror(code));
    return *report ? 0 : FAIL(error, EIO, "the probe gave no answer; the log of mvec web may say why");
}
