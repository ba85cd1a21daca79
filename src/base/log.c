#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { LINE_BYTES = 8192 };

void log_line(enum log_level level, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", ""};
    char raw[LINE_BYTES];
    char line[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_printable(line, sizeof line, raw);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, labels[level], line);
}

void log_bare(const char *text) {
    char line[LINE_BYTES];
    text_printable(line, sizeof line, text);
    fprintf(stderr, "%s\n", line);
}
