#include "fleet/client/stream_tracker.h"

#include "wire/json_members.h"
#include "wire/message.h"
#include "wire/number_json.h"

struct stream {
    uint64_t epoch;
    uint64_t next; /* the sequence of the field that is due, or 0 before the first */
    bool open;
    struct reassembly reassembly;
};

/* Consumes it. */
static void deliver_notice(const struct stream_tracker *self, json_t *notice) {
    char *text = json_dumps(notice, JSON_COMPACT | WIRE_PRECISION);
    uint8_t *bytes = text ? malloc(wire_head_size(WIRE_JSON, strlen(text))) : NULL;
    if (bytes) {
        wire_head_put(bytes, WIRE_JSON, text, strlen(text), 0);
        self->deliver(self->context, bytes, wire_head_size(WIRE_JSON, strlen(text)));
    }
    free(bytes);
    free(text);
    json_decref(notice);
}

void stream_tracker_start(struct stream_tracker *tracker, const char *name, uint64_t epoch) {
    struct stream *stream = name_map_ensure(&tracker->streams, name, sizeof *stream);
    if (!stream || stream->open)
        return;
    stream->open = true;
    stream->epoch = epoch;
    stream->next = 0;
    deliver_notice(tracker,
                   json_pack("{ss ss sI}", "notice", "start", "stream", name, "epoch", (json_int_t)epoch));
}

static bool is_current(const struct stream_tracker *self, const struct stream *stream, uint64_t epoch) {
    if (stream && stream->open)
        return epoch >= stream->epoch;
    return self->all && (!stream || epoch > stream->epoch);
}

/* The stream, if something of this epoch is to be shown. */
static struct stream *admit(struct stream_tracker *self, const char *name, uint64_t epoch) {
    if (!is_current(self, name_map_find(&self->streams, name), epoch))
        return NULL;
    stream_tracker_start(self, name, epoch);
    struct stream *stream = name_map_find(&self->streams, name);
    if (stream && epoch > stream->epoch) {
        stream->epoch = epoch;
        stream->next = 0;
    }
    return stream;
}

static void skip_to(const struct stream_tracker *self, const char *name, struct stream *stream,
                    uint64_t sequence) {
    if (stream->next && sequence > stream->next)
        deliver_notice(self, json_pack("{ss ss sI}", "notice", "gap", "stream", name, "lost",
                                       (json_int_t)(sequence - stream->next)));
    stream->next = sequence;
}

void stream_tracker_take_chunk(struct stream_tracker *tracker, const char *name, natsMsg *chunk) {
    const struct chunk_label label = chunk_label(chunk);
    struct stream *stream = admit(tracker, name, label.epoch);
    if (!stream || label.sequence < stream->next)
        return;
    skip_to(tracker, name, stream, label.sequence);
    if (!reassembly_add(&stream->reassembly, chunk))
        return;
    stream->next++;
    tracker->deliver(tracker->context, stream->reassembly.bytes, stream->reassembly.size);
    reassembly_clear(&stream->reassembly);
}

void stream_tracker_take_event(struct stream_tracker *tracker, const char *name, json_t *event) {
    const uint64_t epoch = member_number(event, "epoch");
    const json_t *start = open_events_find(&tracker->open_events, event);
    const bool follows_start = start && member_number(start, "epoch") == epoch;
    const bool is_end = event_is_end(event);
    /* A start that was under way when we came is ahead of the stored events. */
    if (follows_start && (!is_end || member_number(event, "frame") < member_number(start, "frame")))
        return;
    /* A start that was shown gets its end, even from a former owner, and no other does. */
    if (!follows_start && (is_end || !admit(tracker, name, epoch)))
        return;
    open_events_update(&tracker->open_events, event);
    json_object_set_new(event, "notice", json_string("event"));
    deliver_notice(tracker, json_incref(event));
}

/* A camera's removal has none. */
static uint64_t epoch_of_end(const struct stream *stream, const json_t *notice) {
    return stream && !json_object_get(notice, "epoch") ? stream->epoch : member_number(notice, "epoch");
}

bool stream_tracker_would_end(const struct stream_tracker *tracker, const char *name, const json_t *notice) {
    const struct stream *stream = name_map_find(&tracker->streams, name);
    return member_is(notice, "notice", "end") && (stream || !member_is(notice, "state", "removed")) &&
           is_current(tracker, stream, epoch_of_end(stream, notice));
}

void stream_tracker_take_end(struct stream_tracker *tracker, const char *name, const json_t *notice,
                             bool has_fields) {
    struct stream *stream =
        stream_tracker_would_end(tracker, name, notice)
            ? admit(tracker, name, epoch_of_end(name_map_find(&tracker->streams, name), notice))
            : NULL;
    if (!stream)
        return;
    if (has_fields)
        skip_to(tracker, name, stream, member_number(notice, "fields") + 1);
    stream->open = false;
    reassembly_clear(&stream->reassembly);
    deliver_notice(tracker, json_deep_copy(notice));
}

static void release_stream(void *stream) {
    reassembly_clear(&((struct stream *)stream)->reassembly);
}

void stream_tracker_free(struct stream_tracker *tracker) {
    name_map_clear(&tracker->streams, release_stream);
    open_events_clear(&tracker->open_events);
}
