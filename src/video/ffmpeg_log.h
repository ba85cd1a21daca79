/* FFmpeg's own messages can hold passwords, so none is printed. A thread can listen for what its calls
 * cause, as FFmpeg tells some things in no other way. */
#pragma once

#include <stdbool.h>

/* The flags are only ever set. */
struct ffmpeg_log {
    char last_error[200];
    bool cut_short; /* a demuxer complained on reaching the end of its input */
    bool bad_certificate;
    bool loss; /* packets or reference frames are missing */
};

/* Directs the calling thread's messages to `log`, or nowhere if that is NULL. */
void ffmpeg_log_listen(struct ffmpeg_log *log);
