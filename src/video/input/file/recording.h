/* A file that another program may still be writing. Calls block. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

enum recording_state {
    RECORDING_FINISHED,
    RECORDING_HELD_OPEN, /* it was written lately, and is still open for writing */
    RECORDING_GROWING,
};

/* For a file that had `size` when it was opened, and has been read to its end. */
enum recording_state recording_state(const char *path, off_t size, bool seems_truncated,
                                     const atomic_bool *cancelled);

/* Waits at the end of a file. Returns false if it has not grown for `timeout` seconds, or for many times
 * that while it may be open for writing. */
bool recording_await_more(int fd, double timeout, const atomic_bool *cancelled);

/* Whether any other descriptor has the file open, or open for writing, as far as that can be told. */
bool recording_is_open_elsewhere(const char *path, bool for_writing);
