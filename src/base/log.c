#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(enum log_level level, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", ""};
    char raw[4096];
    char line[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_printable(line, sizeof line, raw);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, labels[level], line);
}
