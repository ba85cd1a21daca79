/* The socket to the daemon: whole messages out and in, with deadlines on the monotonic clock. It never reads
 * ahead, so the socket is readable exactly when there is more to receive. */
#pragma once

#include "client/message.h"

#include <sys/uio.h>

struct transport {
    int fd;
    uint8_t prefix[WIRE_PREFIX_BYTES];
    mvec_message *incoming;
    size_t received; /* of the prefix, then of the body */
    int descriptor;  /* that came with them, or -1 */
    bool broken;
    double asked_at;   /* when the latest request was sent */
    bool answers_soon; /* the last wait for a reply was so short that sleeping would add much to it */
    json_t *bye;
};

int transport_connect(struct transport *transport, const char *path, double timeout_seconds);

/* Sends what the socket takes of `parts`, and leaves the rest in them. Returns 1 when all is sent, or else 0
 * once there may be something to receive, or an error. */
int transport_send(struct transport *transport, struct iovec *parts, int count, double deadline);

/* After a message that was only partly sent. Returns `status`. */
int transport_break_off(struct transport *transport, int status);

/* Returns 1 with a field, a reply or a notice; 0 at the deadline, which may be INFINITY; or an error. */
int transport_receive(struct transport *transport, double deadline, mvec_message **message);

void transport_close(struct transport *transport);
