/* A time limit for libnats's TLS handshakes. Before 3.11 it makes them on a blocking socket, in its own
 * thread too, with the connection locked, and has no option or callback that could end one. So this file
 * defines OpenSSL's SSL_do_handshake() for the whole program, and passes each call on. Any thread. */
#pragma once

#include <stdbool.h>

enum { TLS_HANDSHAKE_MS = 1500 };

/* Whether this thread's latest handshake ran out of time. */
bool tls_handshake_timed_out(void);
