/* FFmpeg's own messages can hold passwords, so none is printed. A thread can listen for what its calls
 * cause, as FFmpeg tells some things in no other way. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* The flags are only ever set. */
struct ffmpeg_log {
    char last_error[200];
    bool cut_short; /* a demuxer complained on reaching the end of its input */
    bool bad_certificate, login_wrong, login_lacking;
    bool foreign_address; /* it cannot be listened on */
    bool no_memory;
    bool loss; /* packets are missing */
    bool segment_missing, segment_broken;
};

/* A decoder speaks on threads of its own. If it has an `opaque`, that must lead to one of these. */
struct decoding_log {
    atomic_bool damage;
    atomic_bool *no_memory;
};

/* Directs the calling thread's messages to `log`, or nowhere if that is NULL. */
void ffmpeg_log_listen(struct ffmpeg_log *log);
