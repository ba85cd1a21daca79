#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LINE_BYTES = 8192 };

static log_sink *redirected;

void log_redirect(log_sink *sink) {
    redirected = sink;
}

void log_about(const char *stream, enum log_level level, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", ""};
    char raw[LINE_BYTES];
    char line[sizeof raw];
    snprintf(raw, sizeof raw, "%s%s", stream ? stream : "", stream ? ": " : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw + strlen(raw), sizeof raw - strlen(raw), format, arguments);
    va_end(arguments);
    text_printable(line, sizeof line, raw);
    if (redirected)
        redirected(stream, level, line);
    else
        fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, labels[level], line);
}

void log_bare(const char *text) {
    char line[LINE_BYTES];
    text_printable(line, sizeof line, text);
    if (redirected)
        redirected(NULL, LOG_LEVEL_ERROR, line);
    else
        fprintf(stderr, "%s\n", line);
}
