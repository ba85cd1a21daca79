/* The daemon's limits. docs/protocol.md lists them, and the handshake reports them. */
#pragma once

#include "base/stream_name.h"

enum {
    MAX_STREAMS = 4096,
    MAX_CLIENTS = 1024,
    /* Of those, so that watchers cannot lock out an administrator, or a reload. */
    CLIENTS_KEPT_FOR_MANAGERS = 16,
    /* For one user who may only watch. Half of the memory for clients is a limit too. */
    MAX_USER_CLIENTS = 512,
    MAX_USER_CONTEXTS = 128,
    MAX_USER_MIB = 4 * 1024,
    /* What a connection counts as: the kernel's buffer for its socket, and a little more. */
    CONNECTION_BYTES = 256 * 1024,
    MAX_CONNECTION_BYTES = 4 * 1024 * 1024, /* to which that buffer may grow */
    HELLO_SECONDS = 10,
    /* How long a temporary stream waits for its first subscriber. */
    TEMPORARY_SECONDS = 30,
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
    /* A client that has more than this unread gets its events without their pictures. */
    PICTURE_BACKLOG_BYTES = 32 * 1024 * 1024,
    PICTURE_SECONDS = 10,

    /* Encoders' contexts, with their slots and shared memory: for one client, and for all. */
    MAX_CLIENT_CONTEXTS = 16,
    MAX_CLIENT_CONTEXT_MIB = 1024,
    MAX_CONTEXTS = 256,
    MAX_CONTEXT_MIB = 8 * 1024,
    MAX_SLOTS = 256,
    MAX_REFERENCES = 16,
    MAX_BLOCK_SIZES = 7,
    /* No more of a client's requests are read while this many wait, or their frames and fields are this
       large. */
    MAX_PENDING_REQUESTS = 256,
    MAX_PENDING_BYTES = 16 * 1024 * 1024,
};
