#include "daemon/systemd/journal.h"

#include "base/log.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION /* which would always be this file */
#include <systemd/sd-journal.h>

static void send_entry(const char *stream, enum log_level level, const char *line) {
    static const int priorities[] = {[LOG_LEVEL_ERROR] = LOG_ERR,
                                     [LOG_LEVEL_WARNING] = LOG_WARNING,
                                     [LOG_LEVEL_INFO] = LOG_INFO,
                                     [LOG_LEVEL_DEBUG] = LOG_DEBUG};
    /* The list ends at the first NULL. */
    sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", priorities[level], stream ? "MVEC_STREAM=%s" : NULL,
                    stream, NULL);
}

/* The variable is inherited, also by a process whose standard error has been sent elsewhere. */
void journal_take_log(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat file;
    if (!journal || fstat(STDERR_FILENO, &file) < 0)
        return;
    char own[64];
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    if (!strcmp(journal, own))
        log_redirect(send_entry);
}
