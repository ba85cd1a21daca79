/* What our own network code is told by the input that it serves, and how it waits. One thread at a time. */
#pragma once

#include "options/options.h"
#include "video/input/history.h"

#include <libavformat/avio.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

struct net_client {
    const struct input_options *input;
    struct input_history *history;
    AVIOInterruptCB stop;
    void (*on_answer)(void *opaque); /* with stop.opaque, when a server first shows that it is awake */
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Where a URL leads. */
struct endpoint {
    char host[256];
    int port;
    bool secure;
    const char *path; /* and the query; it points into the URL */
};

/* The port is the scheme's usual one if the URL has none, or 0 if there is no such. */
struct endpoint endpoint_of(const char *url);

/* Looks its name up. An empty one stands for all of this machine's addresses. */
int endpoint_resolve(const struct endpoint *endpoint, int socket_type, struct addrinfo **found,
                     struct error *error);

static inline bool net_should_stop(const struct net_client *client) {
    return client->stop.callback(client->stop.opaque);
}

/* Returns how many are ready, 0 at the monotonic time `until`, or -EINTR if the client is to stop. */
int net_poll(const struct net_client *client, struct pollfd *waited, int count, double until);

int address_port(const union socket_address *address);
void address_set_port(union socket_address *address, int port);
bool address_has_same_host(const union socket_address *a, const union socket_address *b);
bool address_is_multicast(const union socket_address *address);
