/* A connection to a server, through TLS if its URL says so. One thread at a time. */
#pragma once

#include "video/input/net/client.h"

struct tls;

/* Starts zeroed, which is closed. */
struct tcp {
    const struct net_client *client;
    int fd;
    struct tls *tls;
    union socket_address local, peer;
};

/* Fails with -EKEYREJECTED for a certificate that is not trusted, and -EINTR if the client is to stop. */
int tcp_open(struct tcp *tcp, const struct net_client *client, const struct endpoint *endpoint,
             struct error *error);

static inline bool tcp_is_open(const struct tcp *tcp) {
    return tcp->client;
}

/* Does not block. Returns a count, -EAGAIN, or -EPIPE once the connection has ended in any way. */
int tcp_read(struct tcp *tcp, uint8_t *buffer, size_t size);

/* Waits for more to read. Returns as net_poll() does. */
int tcp_wait(const struct tcp *tcp, double until);

/* Returns 0 when all is written, -EINTR or -EPIPE. */
int tcp_write(struct tcp *tcp, const void *data, size_t size);

void tcp_close(struct tcp *tcp);
