/* Logs in to NATS with a file that holds a JWT and its seed. libnats's own reader trips over CRLF, and takes
 * any other file for one. Any thread. */
#pragma once

#include "base/error.h"

#include <nats/nats.h>

/* The file is checked now, and read again for each connection, so that it can be renewed. The path must
 * outlast the options. An error gives the cause only. */
int creds_use(natsOptions *options, const char *path, struct error *error);
