/* One line on standard error for each call, after the program's name. Any thread. */
#pragma once

#include <stddef.h>

enum log_level {
    LOG_LEVEL_ERROR,   /* something that was asked for will not happen */
    LOG_LEVEL_WARNING, /* it happens, but worse than it should */
    LOG_LEVEL_INFO,
};

/* The line starts with the stream's name, unless that is NULL. */
void log_about(const char *stream, enum log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* An error without the program's name, for "FILE:LINE: cause", which editors can follow. */
void log_bare(const char *text);

#define log_error(...) log_about(NULL, LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_about(NULL, LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_about(NULL, LOG_LEVEL_INFO, __VA_ARGS__)

/* Sends all lines there instead. Call it before starting threads. */
typedef void log_sink(const char *stream, enum log_level level, const char *line);
void log_redirect(log_sink *sink);
