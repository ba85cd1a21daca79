/* Reads standard input, a named pipe or a growing file for FFmpeg, whose own reader cannot be interrupted
 * while the writer is silent. One thread. */
#pragma once

#include "base/error.h"

#include <libavformat/avio.h>
#include <stdatomic.h>

/* `path` is NULL for standard input. Unless `follow_timeout` is 0, the end of a file is waited at, as
 * recording_await_more() does. Reads fail soon after `*cancelled` is set. */
int pipe_reader_open(const char *path, double follow_timeout, const atomic_bool *cancelled,
                     AVIOContext **reader, struct error *error);
void pipe_reader_close(AVIOContext *reader);
