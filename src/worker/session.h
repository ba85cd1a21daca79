/* In a worker: one stream, read and decoded on a thread of its own as the daemon orders. The calls belong to
 * the worker's main thread. */
#pragma once

#include "base/log.h"

#include <stdint.h>

struct session;
struct stream_order;

/* Takes the socket, also if it fails and returns NULL. `gpu` is counted from 0, or is -1 for none. */
struct session *session_start(uint64_t stream, int socket, int gpu);

/* Takes the socket and returns true if the order is for this session's stream. */
bool session_ask_picture(struct session *session, const struct stream_order *order, int socket);

/* Says that the daemon has closed its end. The session then ends soon. */
void session_cancel(struct session *session);

/* Adds the seconds to those of a call to the decoder that has not returned. Returns the stream's number if
 * that has taken too long, or 0. */
uint64_t session_check_hung(struct session *session, double seconds);

/* Frees it and returns true if it has ended. */
bool session_reap(struct session *session);

/* The stream that the calling thread works for, or 0. A signal handler may call it. */
uint64_t session_current_stream(void);

/* Sends a session's lines to the daemon, and any others to standard error. */
log_sink session_log;
