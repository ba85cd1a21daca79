/* Puts RTP packets in order, and tells from their sequence numbers what is missing. A packet that comes in
 * order does not wait. Numbers that start again or leap are followed at once. One thread. */
#pragma once

#include "video/input/rtp/packet.h"

#include <sys/queue.h>

enum { REORDER_HISTORY = 1024 };

/* Starts zeroed, and must not move. */
struct reorder_buffer {
    TAILQ_HEAD(held_packets, held_packet) held;
    struct held_packet *taken;
    size_t held_bytes;
    bool started;
    uint32_t source;
    uint16_t highest_sequence;
    int64_t highest, next;               /* places, which go on rising whatever the numbers do */
    uint32_t checksums[REORDER_HISTORY]; /* of the packet at each recent place, or 0 */
};

struct ordered_packet {
    struct rtp_packet packet; /* lasts until the next one is taken */
    int lost;                 /* just before it */
    bool after_jump;          /* so it is not known whether any were */
};

/* Copies the packet. One that there is no memory for counts as lost. */
void reorder_buffer_put(struct reorder_buffer *buffer, const struct rtp_packet *packet, double now);

/* Whether the packet has the very next number, and so is part of the sequence whatever it carries. */
bool reorder_buffer_expects(const struct reorder_buffer *buffer, const struct rtp_packet *packet);

/* When a packet can next be taken: -INFINITY for now, and INFINITY if it is empty. */
double reorder_buffer_due(const struct reorder_buffer *buffer);

/* Takes the first packet, due or not. Returns false if there is none. */
bool reorder_buffer_take(struct reorder_buffer *buffer, struct ordered_packet *ordered);

void reorder_buffer_free(struct reorder_buffer *buffer);
