/* A live stream's packets on their way to the decoder, bounded in time and in bytes. When the decoder falls
 * too far behind, the stream skips to a keyframe. It also starts with one. One thread at a time. */
#pragma once

#include "video/demuxer.h"

#include <sys/queue.h>

enum { BACKLOG_MAX_BYTES = 128 * 1024 * 1024 };

struct backlog {
    STAILQ_HEAD(, backlog_entry) entries;
    size_t bytes;
    double max_delay;
    bool started, awaiting_key;
    uint64_t skipped; /* and not yet reported */
};

void backlog_init(struct backlog *backlog, double max_delay);

/* Takes the packet's contents. One that there is no memory for is skipped. */
void backlog_push(struct backlog *backlog, AVPacket *packet, const struct packet_facts *facts);

/* Returns false if there is no packet that is still worth decoding at `now`. */
bool backlog_pop(struct backlog *backlog, double now, AVPacket *packet, struct packet_facts *facts);

void backlog_clear(struct backlog *backlog);
