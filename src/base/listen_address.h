/* Where a server takes TCP connections. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>

struct listen_address {
    struct sockaddr_storage socket;
    socklen_t size; /* 0 for nowhere */
};

enum { LISTEN_ADDRESS_TEXT_BYTES = 96 };

/* "9810", which is on loopback, "0.0.0.0:9810" or "[::1]:9810". Fails with -EINVAL, naming the setting. */
int listen_address_parse(const char *text, const char *setting, struct listen_address *address,
                         struct error *error);

/* Returns a listening socket that does not block. `shown` gets the address, with the port that was taken for
 * 0. An error gives the address and the cause. */
int listen_address_open(struct listen_address address, char shown[static LISTEN_ADDRESS_TEXT_BYTES],
                        struct error *error);
