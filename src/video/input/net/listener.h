/* The datagrams that are sent to the port of a udp:// or rtp:// URL. One thread at a time. */
#pragma once

#include "video/input/access.h"
#include "video/input/rtp/packet.h"

struct listener;

/* Returns FFmpeg's code. Close it after a failure too. */
int listener_open(const struct net_client *client, const struct access *access, const char *url,
                  struct listener **listener);

/* Use one or the other. */
AVIOContext *listener_io(const struct listener *listener);
struct rtp_transport listener_transport(struct listener *listener);

void listener_close(struct listener *listener);
