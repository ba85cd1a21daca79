/* One line on standard error for each call, after the program's name. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum log_level {
    LOG_LEVEL_ERROR,   /* something that was asked for will not happen */
    LOG_LEVEL_WARNING, /* it happens, but worse than it should */
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG, /* for finding out why a camera fails */
};

/* The most detailed level that is logged about a stream. With NULL it is that of the program, which is
 * LOG_LEVEL_INFO at first, and which also holds for streams that have no level of their own. */
void log_set_level(const char *stream, enum log_level level);
void log_forget_level(const char *stream);
bool log_is_enabled(const char *stream, enum log_level level);

/* The line starts with the stream's name, unless that is NULL. */
void log_about(const char *stream, enum log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* An error without the program's name, for "FILE:LINE: cause", which editors can follow. */
void log_bare(const char *text);

#define log_error(...) log_about(NULL, LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_about(NULL, LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_about(NULL, LOG_LEVEL_INFO, __VA_ARGS__)

/* Sends all lines there instead, and returns where they went before. Call it before starting threads. */
typedef void log_sink(const char *stream, enum log_level level, const char *line);
log_sink *log_redirect(log_sink *sink);
