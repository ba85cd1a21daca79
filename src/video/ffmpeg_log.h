/* FFmpeg's own messages can hold passwords, so none is printed. A thread can listen for the errors that
 * its calls cause, which say more than their codes. */
#pragma once

#include <stdbool.h>

struct ffmpeg_log {
    char last_error[200];
    bool cut_short; /* a demuxer complained on reaching the end of its input */
};

/* Directs the calling thread's errors to `log`, or nowhere if that is NULL. */
void ffmpeg_log_listen(struct ffmpeg_log *log);
