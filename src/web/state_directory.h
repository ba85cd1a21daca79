/* Where `mvec web` keeps its token and its history. The main thread. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* That of mvec-web.service. */
#define SERVICE_STATE_DIRECTORY "/var/lib/mvec-web"

#define STATE_DIRECTORY_FLAG(value)                                                                          \
    { "state-directory", "PATH", "where the token and the history are kept (~/.local/state/mvec)", value }

enum { STATE_PATH_BYTES = PATH_MAX - 128, TOKEN_BYTES = 128 };

/* `given` if it is not NULL, and otherwise systemd's or the user's. There is room left for a name in it. */
int state_directory_choose(const char *given, char path[static STATE_PATH_BYTES], struct error *error);

/* Creates it if need be, and keeps any other `mvec web` from it for as long as this program runs. */
int state_directory_claim(const char *path, struct error *error);

/* Makes one if there is none. */
int state_directory_read_token(const char *path, char token[static TOKEN_BYTES], struct error *error);
