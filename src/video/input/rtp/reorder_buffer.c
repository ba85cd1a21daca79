#include "video/input/rtp/reorder_buffer.h"

#include <libavutil/common.h>
#include <libavutil/crc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How long a missing packet is waited for. */
static const double patience_seconds = 0.1;

enum {
    LONGEST_LOSS = 3000, /* RFC 3550 takes a longer step for a new start */
    MAX_HELD_BYTES = 8 * 1024 * 1024,
    LATE_AT_THE_START = 16, /* packets that the first one may have overtaken */
    CHECKED_BYTES = 64,
};

struct held_packet {
    TAILQ_ENTRY(held_packet) link;
    int64_t place;
    double arrival;
    bool after_jump;
    size_t size;
    uint8_t data[];
};

static uint32_t *checksum_at(struct reorder_buffer *self, int64_t place) {
    return &self->checksums[place % REORDER_HISTORY];
}

static void start(struct reorder_buffer *self, const struct rtp_packet *packet) {
    TAILQ_INIT(&self->held);
    self->started = true;
    self->source = packet->source;
    self->highest_sequence = (uint16_t)(packet->sequence - 1);
    self->highest = REORDER_HISTORY;
    self->next = self->highest + 1;
    for (int64_t place = 1; place <= self->highest; place++)
        *checksum_at(self, place) = place + LATE_AT_THE_START <= self->highest;
}

static void hold(struct reorder_buffer *self, const struct rtp_packet *packet, struct held_packet facts) {
    struct held_packet *held = malloc(sizeof *held + packet->size);
    if (!held)
        return;
    *held = facts;
    held->size = packet->size;
    memcpy(held->data, packet->data, packet->size);
    self->held_bytes += sizeof *held + packet->size;
    struct held_packet *before = TAILQ_LAST(&self->held, held_packets);
    while (before && before->place > held->place)
        before = TAILQ_PREV(before, held_packets, link);
    if (before)
        TAILQ_INSERT_AFTER(&self->held, before, held, link);
    else
        TAILQ_INSERT_HEAD(&self->held, held, link);
}

void reorder_buffer_put(struct reorder_buffer *buffer, const struct rtp_packet *packet, double now) {
    if (!buffer->started)
        start(buffer, packet);
    const uint32_t checksum = 1 | av_crc(av_crc_get_table(AV_CRC_32_IEEE), (uint32_t)packet->size,
                                         packet->data, FFMIN(packet->size, CHECKED_BYTES));
    const int step = (int16_t)(packet->sequence - buffer->highest_sequence);
    const bool near =
        step == 1 || (packet->source == buffer->source && step > -REORDER_HISTORY && step <= LONGEST_LOSS);
    int64_t place = buffer->highest + step;
    /* An earlier number is a late packet, a duplicate, or if another packet had it, a new start. */
    const uint32_t earlier = near && step <= 0 ? *checksum_at(buffer, place) : 0;
    if (earlier == checksum || (near && !earlier && place < buffer->next))
        return;
    const bool jumps = !near || earlier;
    if (jumps)
        place = buffer->highest + 1;
    if (place > buffer->highest) {
        while (buffer->highest < place)
            *checksum_at(buffer, ++buffer->highest) = 0;
        buffer->highest_sequence = packet->sequence;
        buffer->source = packet->source;
    }
    *checksum_at(buffer, place) = checksum;
    /* Some cameras give every packet the same number. */
    hold(buffer, packet, (struct held_packet){.place = place, .arrival = now, .after_jump = jumps && step});
}

bool reorder_buffer_expects(const struct reorder_buffer *buffer, const struct rtp_packet *packet) {
    return buffer->started && packet->source == buffer->source &&
           packet->sequence == (uint16_t)(buffer->highest_sequence + 1);
}

double reorder_buffer_due(const struct reorder_buffer *buffer) {
    const struct held_packet *first = TAILQ_FIRST(&buffer->held);
    if (!first)
        return INFINITY;
    return first->place == buffer->next || buffer->held_bytes > MAX_HELD_BYTES
               ? -INFINITY
               : first->arrival + patience_seconds;
}

bool reorder_buffer_take(struct reorder_buffer *buffer, struct ordered_packet *ordered) {
    struct held_packet *first = TAILQ_FIRST(&buffer->held);
    free(buffer->taken);
    buffer->taken = first;
    if (!first)
        return false;
    TAILQ_REMOVE(&buffer->held, first, link);
    buffer->held_bytes -= sizeof *first + first->size;
    *ordered =
        (struct ordered_packet){.lost = (int)(first->place - buffer->next), .after_jump = first->after_jump};
    buffer->next = first->place + 1;
    return rtp_parse(first->data, first->size, &ordered->packet);
}

void reorder_buffer_free(struct reorder_buffer *buffer) {
    for (struct ordered_packet unused; reorder_buffer_take(buffer, &unused);)
        continue;
}
