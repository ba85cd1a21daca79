#include "video/backlog.h"

struct backlog_entry {
    STAILQ_ENTRY(backlog_entry) link;
    AVPacket *packet;
    struct packet_facts facts;
};

void backlog_init(struct backlog *backlog, double max_delay) {
    *backlog = (struct backlog){.max_delay = max_delay, .awaiting_key = true};
    STAILQ_INIT(&backlog->entries);
}

static size_t cost_of(const AVPacket *packet) {
    return (size_t)packet->size + sizeof(AVPacket) + sizeof(struct backlog_entry);
}

/* `packet` receives its contents, unless it is NULL. */
static void remove_oldest(struct backlog *self, AVPacket *packet) {
    struct backlog_entry *oldest = STAILQ_FIRST(&self->entries);
    STAILQ_REMOVE_HEAD(&self->entries, link);
    self->bytes -= cost_of(oldest->packet);
    if (packet)
        av_packet_move_ref(packet, oldest->packet);
    av_packet_free(&oldest->packet);
    av_free(oldest);
}

static void skip_what_is_late(struct backlog *self, double now) {
    bool skipping = false;
    for (const struct backlog_entry *oldest = NULL; (oldest = STAILQ_FIRST(&self->entries));
         skipping = true) {
        bool late = now - oldest->facts.arrival > self->max_delay || self->bytes > BACKLOG_MAX_BYTES;
        if (!late && (!skipping || oldest->packet->flags & AV_PKT_FLAG_KEY))
            return;
        remove_oldest(self, NULL);
        self->skipped++;
    }
    self->awaiting_key |= skipping;
}

void backlog_push(struct backlog *backlog, AVPacket *packet, const struct packet_facts *facts) {
    skip_what_is_late(backlog, facts->arrival);
    bool wanted = !backlog->awaiting_key || packet->flags & AV_PKT_FLAG_KEY;
    struct backlog_entry *entry = wanted ? av_malloc(sizeof *entry) : NULL;
    if (!entry || !(entry->packet = av_packet_alloc())) {
        av_free(entry);
        av_packet_unref(packet);
        backlog->awaiting_key = true;
        backlog->skipped += backlog->started;
        return;
    }
    backlog->started = true;
    backlog->awaiting_key = false;
    backlog->bytes += cost_of(packet);
    av_packet_move_ref(entry->packet, packet);
    entry->facts = *facts;
    STAILQ_INSERT_TAIL(&backlog->entries, entry, link);
}

bool backlog_pop(struct backlog *backlog, double now, AVPacket *packet, struct packet_facts *facts) {
    skip_what_is_late(backlog, now);
    if (STAILQ_EMPTY(&backlog->entries))
        return false;
    *facts = STAILQ_FIRST(&backlog->entries)->facts;
    facts->skipped = backlog->skipped;
    backlog->skipped = 0;
    remove_oldest(backlog, packet);
    return true;
}

void backlog_clear(struct backlog *backlog) {
    while (!STAILQ_EMPTY(&backlog->entries))
        remove_oldest(backlog, NULL);
}
