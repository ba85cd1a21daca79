/* RTSP's control connection (RFC 2326): requests with their login and session, replies, and the packets that
 * come between those. Other than as noted, calls fail with -EINTR and no text if the client is to stop. One
 * thread at a time. */
#pragma once

#include "video/input/net/auth.h"
#include "video/input/net/tcp.h"

enum rtsp_tunnel { TUNNEL_NONE, TUNNEL_HTTP, TUNNEL_HTTPS };

enum { RTSP_FRAME_BYTES = 4, RTSP_BUFFER_BYTES = 96 * 1024 };

/* Starts zeroed but for the first group. It connects when it has a request to send. */
struct rtsp_control {
    const struct net_client *client;
    const char *user_agent;
    enum rtsp_tunnel tunnel;
    struct endpoint endpoint;
    struct auth auth;

    struct tcp tcp, post;       /* through a tunnel, requests go by the latter */
    union socket_address local; /* of the latest connection */
    bool has_replied;           /* on this connection */
    unsigned sequence;
    char *session;
    double session_timeout; /* seconds, or 0 if the server has named none */
    bool in_stray_bytes;
    size_t start, end;
    uint8_t buffer[RTSP_BUFFER_BYTES];
};

/* A packet, or else a reply, which is to be freed. */
struct rtsp_item {
    uint8_t *packet; /* lasts until the next call */
    int size, channel;
    struct net_message reply;
};

/* Sends a request, logging in if it must, and gives the reply, whatever its status. Free that after a failure
 * too. `headers` ends with a line end. Fails with -EPIPE if the server hangs up. */
int rtsp_control_request(struct rtsp_control *control, const char *method, const char *uri,
                         const char *headers, struct net_message *reply, struct error *error);

/* Does not wait for the reply. Fails with no text. */
int rtsp_control_send(struct rtsp_control *control, const char *method, const char *uri, const char *headers);

/* Does not block. Returns 0 with an item, -EAGAIN or -EPIPE. */
int rtsp_control_read(struct rtsp_control *control, struct rtsp_item *item);

/* Hangs up and forgets the session, but not the login. */
void rtsp_control_close(struct rtsp_control *control);
