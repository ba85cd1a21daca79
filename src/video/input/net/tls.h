/* TLS on a connected socket that does not block. Only tcp.c uses it. */
#pragma once

#include "video/input/net/client.h"

struct tls;

/* Shakes hands, and checks the certificate as the client's options ask. Close it after a failure too. */
int tls_open(int fd, const struct net_client *client, const char *host, struct tls **tls,
             struct error *error);

/* Both return a count, -EAGAIN or -EPIPE. */
int tls_read(struct tls *tls, uint8_t *buffer, size_t size);
int tls_write(struct tls *tls, const uint8_t *data, size_t size);

void tls_close(struct tls *tls);
