/* A live stream's packets on their way to the decoder, bounded in time and in bytes. When the decoder falls
 * too far behind, the stream skips to a keyframe, if one is to be expected. One thread at a time. */
#pragma once

#include "video/input/demuxer.h"

#include <sys/queue.h>

enum { PACKET_QUEUE_MAX_BYTES = 128 * 1024 * 1024 };

struct packet_queue {
    STAILQ_HEAD(, packet_queue_entry) entries;
    size_t bytes;
    double max_delay;
    bool awaiting_key;
    uint64_t keyframes, since_key, longest_interval; /* in packets */
    uint64_t skipped;                                /* and not yet reported */
};

void packet_queue_init(struct packet_queue *packet_queue, double max_delay);

/* Takes the packet's contents. One that there is no memory for is skipped. */
void packet_queue_push(struct packet_queue *packet_queue, AVPacket *packet, const struct packet_facts *facts);

/* Returns false if there is no packet that is still worth decoding at `now`. */
bool packet_queue_pop(struct packet_queue *packet_queue, double now, AVPacket *packet,
                      struct packet_facts *facts);

void packet_queue_clear(struct packet_queue *packet_queue);
