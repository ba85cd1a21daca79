/* Reads standard input or a named pipe for FFmpeg, whose own reader cannot be interrupted while the writer
 * is silent. One thread. */
#pragma once

#include "base/error.h"

#include <libavformat/avio.h>
#include <stdatomic.h>

/* `path` is NULL for standard input. Reads fail soon after `*cancelled` is set. */
int pipe_reader_open(const char *path, const atomic_bool *cancelled, AVIOContext **reader,
                     struct error *error);
void pipe_reader_close(AVIOContext *reader);
