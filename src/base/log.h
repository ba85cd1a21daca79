/* One line on standard error for each call, after the program's name. Any thread. */
#pragma once

enum log_level {
    LOG_LEVEL_ERROR,   /* something that was asked for will not happen */
    LOG_LEVEL_WARNING, /* it happens, but worse than it should */
    LOG_LEVEL_INFO,
};

void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Without the program's name, for "FILE:LINE: cause", which editors can follow. */
void log_bare(const char *text);

#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
