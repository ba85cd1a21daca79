#include "video/input/packet_queue.h"

struct packet_queue_entry {
    STAILQ_ENTRY(packet_queue_entry) link;
    AVPacket *packet;
    struct packet_facts facts;
};

void packet_queue_init(struct packet_queue *packet_queue, double max_delay) {
    *packet_queue = (struct packet_queue){.max_delay = max_delay};
    STAILQ_INIT(&packet_queue->entries);
}

static size_t cost_of(const AVPacket *packet) {
    return (size_t)packet->size + sizeof(AVPacket) + sizeof(struct packet_queue_entry);
}

/* `packet` receives its contents, unless it is NULL. */
static void remove_oldest(struct packet_queue *self, AVPacket *packet) {
    struct packet_queue_entry *oldest = STAILQ_FIRST(&self->entries);
    STAILQ_REMOVE_HEAD(&self->entries, link);
    self->bytes -= cost_of(oldest->packet);
    if (packet)
        av_packet_move_ref(packet, oldest->packet);
    av_packet_free(&oldest->packet);
    av_free(oldest);
}

static void skip_what_is_late(struct packet_queue *self, double now) {
    bool skipping = false;
    for (const struct packet_queue_entry *oldest = NULL; (oldest = STAILQ_FIRST(&self->entries));
         skipping = true) {
        bool late = now - oldest->facts.arrival > self->max_delay || self->bytes > PACKET_QUEUE_MAX_BYTES;
        if (!late && (!skipping || oldest->packet->flags & AV_PKT_FLAG_KEY))
            return;
        remove_oldest(self, NULL);
        self->skipped++;
    }
    self->awaiting_key |= skipping;
}

/* A camera that uses intra refresh has one keyframe, or none. */
static bool expects_keyframe(struct packet_queue *self, bool is_key) {
    self->since_key++;
    if (is_key && self->keyframes++)
        self->longest_interval = FFMAX(self->longest_interval, self->since_key);
    if (is_key)
        self->since_key = 0;
    return self->since_key < 2 * self->longest_interval;
}

void packet_queue_push(struct packet_queue *packet_queue, AVPacket *packet,
                       const struct packet_facts *facts) {
    skip_what_is_late(packet_queue, facts->arrival);
    const bool is_key = packet->flags & AV_PKT_FLAG_KEY;
    const bool expected = expects_keyframe(packet_queue, is_key);
    const bool wanted = !packet_queue->awaiting_key || is_key || !expected;
    struct packet_queue_entry *entry = wanted ? av_malloc(sizeof *entry) : NULL;
    if (!entry || !(entry->packet = av_packet_alloc())) {
        av_free(entry);
        av_packet_unref(packet);
        packet_queue->awaiting_key = true;
        packet_queue->skipped++;
        return;
    }
    packet_queue->awaiting_key = false;
    packet_queue->bytes += cost_of(packet);
    av_packet_move_ref(entry->packet, packet);
    entry->facts = *facts;
    entry->facts.keyframe_expected = expected;
    STAILQ_INSERT_TAIL(&packet_queue->entries, entry, link);
}

bool packet_queue_pop(struct packet_queue *packet_queue, double now, AVPacket *packet,
                      struct packet_facts *facts) {
    skip_what_is_late(packet_queue, now);
    if (STAILQ_EMPTY(&packet_queue->entries))
        return false;
    *facts = STAILQ_FIRST(&packet_queue->entries)->facts;
    facts->skipped = packet_queue->skipped;
    packet_queue->skipped = 0;
    remove_oldest(packet_queue, packet);
    return true;
}

void packet_queue_clear(struct packet_queue *packet_queue) {
    while (!STAILQ_EMPTY(&packet_queue->entries))
        remove_oldest(packet_queue, NULL);
}
