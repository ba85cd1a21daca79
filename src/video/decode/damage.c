#include "video/decode/damage.h"

#include <libavutil/common.h>

/* Counted from 1. */
static struct sent_packet *packet_at(struct damage *self, uint64_t count) {
    return &self->packets[count % PACKETS_IN_FLIGHT];
}

static void examine_next(struct damage *self) {
    struct sent_packet *packet = packet_at(self, ++self->examined);
    if (atomic_exchange(&packet->log.damage, false))
        self->latest = FFMAX(self->latest, packet->number);
}

/* In draining, each frame or failure answers one more packet. */
static void note_answer(struct damage *self) {
    self->answered += self->draining && self->answered < self->sent;
}

struct sent_packet *damage_init(struct damage *damage, void *owner) {
    for (int i = 0; i < PACKETS_IN_FLIGHT; i++) {
        damage->packets[i].log.no_memory = &damage->no_memory;
        damage->packets[i].log.subject = ffmpeg_log_subject();
        damage->packets[i].owner = owner;
    }
    return damage->packets;
}

struct sent_packet *damage_note_packet(struct damage *damage, uint64_t number, bool damaged, int delay) {
    if (damage->sent - damage->examined == PACKETS_IN_FLIGHT)
        examine_next(damage);
    struct sent_packet *packet = packet_at(damage, ++damage->sent);
    packet->number = number;
    packet->log.damage = damaged;
    damage->answered = damage->sent - FFMIN(damage->sent, (uint64_t)delay);
    damage->draining = false;
    return packet;
}

void damage_note_draining(struct damage *damage) {
    damage->draining = true;
}

void damage_note_failure(struct damage *damage) {
    note_answer(damage);
    const uint64_t answered = packet_at(damage, damage->answered)->number;
    /* VP9 splits packets, so its answers can come sooner. */
    const uint64_t failed = FFMAX3(damage->latest, answered, damage->newest_output + 1);
    damage->latest = FFMIN(failed, packet_at(damage, damage->sent)->number);
}

void damage_note_frame(struct damage *damage, uint64_t number, bool damaged, bool interlaced) {
    note_answer(damage);
    /* A decoder that does not carry numbers through does not reorder either. */
    if (!number || number > packet_at(damage, damage->sent)->number)
        number = packet_at(damage, damage->answered)->number;
    damage->newest_output = FFMAX(damage->newest_output, number);
    if (damaged)
        damage->latest = FFMAX(damage->latest, number);
    const uint64_t decoded =
        FFMAX(damage->newest_output,
              interlaced ? FFMIN(number + 1, packet_at(damage, damage->answered)->number) : 0);
    while (damage->examined < damage->sent && packet_at(damage, damage->examined + 1)->number <= decoded)
        examine_next(damage);
}

void damage_note_end(struct damage *damage) {
    while (damage->examined < damage->sent)
        examine_next(damage);
}
