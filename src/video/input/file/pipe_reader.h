/* Reads standard input, a named pipe or a growing file for FFmpeg, whose own reader cannot be interrupted
 * while the writer is silent. One thread. */
#pragma once

#include "base/error.h"

#include <libavformat/avio.h>
#include <stdatomic.h>
#include <stdbool.h>

/* `path` is NULL for standard input. Unless `follow_timeout` is 0, the end of a file is waited at, as
 * recording_await_more() does. Reads fail soon after `*cancelled` is set. */
int pipe_reader_open(const char *path, double follow_timeout, const atomic_bool *cancelled,
                     AVIOContext **reader, struct error *error);

/* Whether it reads a named pipe, to which another writer may come. */
bool pipe_reader_is_named(const AVIOContext *reader);

/* If the pipe's writer has gone, returns a descriptor that keeps the pipe open, so that the next writer loses
 * nothing. Otherwise it returns 0, and closing the reader stops the writer, which can then start afresh. */
int pipe_reader_hold_open(const AVIOContext *reader);

void pipe_reader_close(AVIOContext *reader);
