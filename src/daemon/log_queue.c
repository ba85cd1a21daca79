#include "daemon/log_queue.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for a line about each of the most streams. */
enum { MAX_QUEUED_BYTES = 1024 * 1024 };

static const double flush_seconds = 0.5;

struct line {
    STAILQ_ENTRY(line) link;
    size_t size;
    enum log_level level;
    const char *stream;
    char text[];
};

static log_sink *destination;
static _Atomic uint64_t dropped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, line) lines = STAILQ_HEAD_INITIALIZER(lines);
static size_t queued_bytes; /* with the line that is being written */

static void enqueue(const char *stream, enum log_level level, const char *text) {
    const size_t size = sizeof(struct line) + strlen(text) + 1 + (stream ? strlen(stream) + 1 : 0);
    struct line *line = malloc(size);
    if (line) {
        *line = (struct line){.size = size, .level = level};
        char *after = stpcpy(line->text, text) + 1;
        line->stream = stream ? memcpy(after, stream, strlen(stream) + 1) : NULL;
    }
    pthread_mutex_lock(&lock);
    if (line && queued_bytes + size <= MAX_QUEUED_BYTES) {
        STAILQ_INSERT_TAIL(&lines, line, link);
        queued_bytes += size;
        pthread_cond_broadcast(&changed);
    } else {
        dropped++;
        free(line);
    }
    pthread_mutex_unlock(&lock);
}

static void report_dropped(void) {
    static uint64_t reported;
    const uint64_t count = dropped - reported;
    if (!count)
        return;
    reported += count;
    char text[100];
    snprintf(text, sizeof text, "%" PRIu64 " lines were dropped, as the log was not read in time", count);
    destination(NULL, LOG_LEVEL_WARNING, text);
}

static void *write_lines(void *unused) {
    pthread_setname_np(pthread_self(), "mvec-log");
    for (;;) {
        pthread_mutex_lock(&lock);
        while (STAILQ_EMPTY(&lines))
            pthread_cond_wait(&changed, &lock);
        struct line *line = STAILQ_FIRST(&lines);
        STAILQ_REMOVE_HEAD(&lines, link);
        const bool is_last = STAILQ_EMPTY(&lines);
        pthread_mutex_unlock(&lock);
        destination(line->stream, line->level, line->text);
        if (is_last)
            report_dropped();
        pthread_mutex_lock(&lock);
        queued_bytes -= line->size;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
        free(line);
    }
    return unused;
}

void log_queue_start(void) {
    struct stat file;
    pthread_t thread;
    if ((fstat(STDERR_FILENO, &file) == 0 && S_ISREG(file.st_mode)) ||
        pthread_create(&thread, NULL, write_lines, NULL) != 0)
        return;
    pthread_detach(thread);
    destination = log_redirect(enqueue);
}

uint64_t log_queue_dropped(void) {
    return dropped;
}

void log_queue_flush(void) {
    const struct timespec until = clock_timespec(clock_monotonic() + flush_seconds);
    pthread_mutex_lock(&lock);
    while (queued_bytes && pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&lock);
}
