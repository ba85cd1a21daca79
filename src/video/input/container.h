/* An input that FFmpeg has open: how it is reached, how long a call may take, and why one failed. One thread
 * at a time. */
#pragma once

#include "video/ffmpeg_log.h"
#include "video/input/access.h"
#include "video/input/file/sequence.h"
#include "video/input/http/snapshots.h"
#include "video/input/rtp/rtp_reader.h"
#include "video/input/rtsp/session.h"

#include <stdatomic.h>

/* Starts zeroed but for `input`, `history` and `cancelled`, and must not move. */
struct container {
    const struct input_options *input;
    struct input_history *history;
    const atomic_bool *cancelled;
    atomic_bool interrupted; /* any thread may set it */

    AVFormatContext *format;
    struct access access;
    struct ffmpeg_log log;
    AVIOContext *pipe, *http, *download;
    struct sequence sequence; /* if it has any images, they are read in place of `format` */
    bool playlist;            /* on a web server */
    bool followed;            /* `pipe` reads `recording` as it grows */
    bool pictures;            /* JPEG over HTTP, to be read by snapshots_read() */
    struct snapshots snapshots;

    struct net_client client;
    struct auth login; /* for HTTP, where FFmpeg cannot log in */
    struct rtsp_session *rtsp;
    struct listener *listener;
    struct rtp_reader *rtp; /* if set, `format` is read through it */

    const char *recording; /* the path of a plain file, which may still be growing */
    off_t size;            /* when that was opened */
    const char *caveat;    /* about an end that is no failure; never freed */

    char *cookies;
    int (*open_nested)(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                       AVDictionary **options);
    double opened_at, patience, deadline;
    bool opening, is_open, closing;
};

/* `url` must outlast it. Close it after a failure too. */
int container_open(struct container *container, const char *url, struct error *error);

/* Call before using `format`, on the thread that will. What is not a file gets `patience` seconds. */
void container_begin(struct container *container, double patience);
/* That time for a read, for a server's first answer, and for its first video. */
double container_read_patience(const struct container *container);
double container_answer_patience(const struct container *container);
double container_wake_patience(const struct container *container);

/* A server that has answered is given time to wake its camera. */
void container_note_answer(struct container *container);

bool container_is_cancelled(const struct container *container);
bool container_timed_out(const struct container *container);
bool container_should_stop(const struct container *container);

bool container_is_playlist(const AVInputFormat *kind);

/* The steps of opening and closing that depend on the protocol. */
int container_prepare_http(struct container *container, const AVInputFormat **kind, struct error *error);
int container_prepare_rtsp(struct container *container, const char *url, struct error *error);
int container_prepare_datagrams(struct container *container, const char *url, struct error *error);
void container_watch_listed(struct container *container);
void container_close_http(struct container *container);
void container_close_rtp(struct container *container);

/* Replaces `http` with a new connection. Returns FFmpeg's code. */
int container_connect_http(struct container *container);

/* Turns one of FFmpeg's errors into ours. `if_invalid` describes data that made no sense. */
int container_explain(const struct container *container, int code, const char *if_invalid,
                      struct error *error);

/* Call with the status of reaching the end. A file that is still being written fails with that as the cause.
 */
int container_check_finished(struct container *container, int status, struct error *error);

void container_close(struct container *container);
