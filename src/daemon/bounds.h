/* The daemon's limits. docs/protocol.md lists them, and the handshake reports them. */
#pragma once

enum {
    MAX_STREAMS = 4096,
    MAX_CLIENTS = 1024,
    MAX_NAME_BYTES = 128,
    HELLO_SECONDS = 10,
    MAX_CONFIG_BYTES = 16 * 1024 * 1024,
    MAX_STATE_BYTES = 256 * 1024 * 1024, /* more than the most streams can fill */

    /* A newcomer is refused when fewer descriptors than these are left, so that there are still some for
     * cameras to reconnect, and for someone to connect and remove a stream. */
    DESCRIPTORS_KEPT_FROM_STREAMS = 32,
    DESCRIPTORS_KEPT_FROM_CLIENTS = 8,

    /* A subscription is full at either of these. */
    SUBSCRIPTION_FIELDS = 32,
    SUBSCRIPTION_BYTES = 4 * 1024 * 1024,
    /* How long a full lossless subscription may keep a file from its other subscribers. */
    HOLD_UP_SECONDS = 5,
    /* What a client may owe where nothing can be dropped or held back. */
    BACKLOG_BYTES = 64 * 1024 * 1024,
};
