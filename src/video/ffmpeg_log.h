/* FFmpeg's own messages. They go to the debug log, without their secrets. A thread can also listen for what
 * its calls cause, as FFmpeg tells some things in no other way. */
#pragma once

#include "video/redaction.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Whose messages they are. */
struct log_subject {
    const char *stream; /* as for log_about() */
    struct stream_secrets secrets;
};

/* The flags are only ever set. */
struct ffmpeg_log {
    char last_error[200];
    bool cut_short; /* a demuxer complained on reaching the end of its input */
    bool bad_certificate, login_wrong, login_lacking;
    bool foreign_address; /* it cannot be listened on */
    bool no_memory;
    bool loss; /* packets of MPEG-TS are missing */
    bool segment_missing, segment_broken;
};

/* A decoder speaks on threads of its own. If it has an `opaque`, that must lead to one of these. */
struct decoding_log {
    atomic_bool damage;
    atomic_bool *no_memory;
    const struct log_subject *subject;
};

/* The subject of the calling thread's messages, without which they are not logged. A decoder or a receiver
 * takes that of the thread that opens it. */
void ffmpeg_log_set_subject(const struct log_subject *subject);
const struct log_subject *ffmpeg_log_subject(void);

/* Puts a line of our own, which may quote a server, in the debug log in the same way. */
void ffmpeg_log_own(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Directs the calling thread's messages to `log`, or nowhere if that is NULL. */
void ffmpeg_log_listen(struct ffmpeg_log *log);
