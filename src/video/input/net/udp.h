/* Receives the datagrams that are sent to a port, and if asked, RTCP's on the next port. One thread at a
 * time.
 *
 * A keyframe comes as one burst, which is often more than net.core.rmem_max lets a socket hold. So several
 * sockets then share the port, and their datagrams are merged in the order of their arrival. */
#pragma once

#include "video/input/net/client.h"

enum { UDP_USUAL_BUFFER_BYTES = 4 * 1024 * 1024, UDP_MAX_BYTES = 65536 };

struct udp;

struct udp_config {
    union socket_address address; /* one of this machine's, or an IPv4 multicast group */
    struct in_addr interface;     /* on which to join that group */
    bool with_rtcp;
    int buffer_bytes;
};

struct datagram {
    uint8_t *data; /* lasts until the next call */
    union socket_address sender;
};

/* Fails with a negative errno value. */
int udp_open(const struct net_client *client, const struct udp_config *config, struct udp **udp);

/* Returns a datagram's size; 0 at the time `until`, or if `other_fd` can be read; or -EINTR. */
int udp_receive(struct udp *udp, int other_fd, double until, struct datagram *datagram);

void udp_send(const struct udp *udp, bool from_rtcp_port, const union socket_address *to, const uint8_t *data,
              size_t size);

void udp_close(struct udp *udp);
