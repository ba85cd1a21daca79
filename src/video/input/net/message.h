/* The messages of RTSP, and the heads of HTTP's replies, which have the same form. Any thread. */
#pragma once

#include <libavutil/dict.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MESSAGE_MAX_HEAD_BYTES = 16 * 1024, MESSAGE_MAX_BYTES = 64 * 1024 };

struct net_message {
    int status;      /* 0 for a request */
    char method[20]; /* of a request */
    bool is_http;    /* its body is then left unread */
    AVDictionary *headers;
    char *body;
};

/* Returns how many bytes the message at `data` takes, 0 if it has not all come, -EBADMSG or -ENOMEM. Free
 * `message` only after a success. */
int net_message_parse(const uint8_t *data, size_t size, struct net_message *message);

/* The first header of that name, or "". */
const char *net_message_header(const struct net_message *message, const char *name);

/* What follows `name` in a header such as "RTP/AVP;server_port=6970-6971", or NULL. */
const char *net_message_parameter(const char *header, const char *name);

void net_message_free(struct net_message *message);
