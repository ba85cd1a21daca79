/* Where metrics are served. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>

struct metrics_address {
    struct sockaddr_storage socket;
    socklen_t size; /* 0 for nowhere */
};

enum { METRICS_ADDRESS_TEXT_BYTES = 96 };

/* "9810", which is on loopback, "0.0.0.0:9810", "[::1]:9810", or "no". Fails with -EINVAL. */
int metrics_address_parse(const char *text, struct metrics_address *address, struct error *error);

void metrics_address_format(const struct metrics_address *address,
                            char out[static METRICS_ADDRESS_TEXT_BYTES]);
