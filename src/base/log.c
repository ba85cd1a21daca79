#include "base/log.h"

#include "base/integer.h"
#include "base/name_map.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LINE_BYTES = 8192 };

/* Not through stdio, whose lock a stalled write would hold against exit(). */
static void write_line(const char *stream, enum log_level level, const char *line) {
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    (void)stream;
    const char *texts[] = {program_invocation_short_name, ": ", labels[level], line, "\n"};
    struct iovec parts[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        parts[i] = (struct iovec){(char *)texts[i], strlen(texts[i])};
    while (writev(STDERR_FILENO, parts, COUNT_OF(parts)) < 0 && errno == EINTR)
        continue;
}

static log_sink *destination = write_line;

static pthread_mutex_t levels_lock = PTHREAD_MUTEX_INITIALIZER;
static enum log_level program_level = LOG_LEVEL_INFO;
static struct name_map stream_levels;

void log_set_level(const char *stream, enum log_level level) {
    pthread_mutex_lock(&levels_lock);
    enum log_level *stored = stream ? name_map_ensure(&stream_levels, stream, sizeof level) : &program_level;
    if (stored)
        *stored = level;
    pthread_mutex_unlock(&levels_lock);
}

void log_forget_level(const char *stream) {
    pthread_mutex_lock(&levels_lock);
    name_map_remove(&stream_levels, stream);
    pthread_mutex_unlock(&levels_lock);
}

bool log_is_enabled(const char *stream, enum log_level level) {
    pthread_mutex_lock(&levels_lock);
    const enum log_level *own = stream ? name_map_find(&stream_levels, stream) : NULL;
    const bool enabled = level <= (own ? *own : program_level);
    pthread_mutex_unlock(&levels_lock);
    return enabled;
}

log_sink *log_redirect(log_sink *sink) {
    log_sink *before = destination;
    destination = sink;
    return before;
}

void log_about(const char *stream, enum log_level level, const char *format, ...) {
    if (!log_is_enabled(stream, level))
        return;
    char raw[LINE_BYTES];
    char line[sizeof raw];
    snprintf(raw, sizeof raw, "%s%s", stream ? stream : "", stream ? ": " : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw + strlen(raw), sizeof raw - strlen(raw), format, arguments);
    va_end(arguments);
    text_printable(line, sizeof line, raw);
    destination(stream, level, line);
}

void log_bare(const char *text) {
    char line[LINE_BYTES];
    text_printable(line, sizeof line, text);
    if (destination != write_line)
        destination(NULL, LOG_LEVEL_ERROR, line);
    else
        fprintf(stderr, "%s\n", line);
}
