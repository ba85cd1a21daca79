#include "fleet/client/stream_tracker.h"

#include "base/stream_name.h"
#include "wire/message.h"
#include "wire/number_json.h"

#include <search.h>

struct stream {
    char name[MAX_NAME_BYTES + 1]; /* first, so that it leads back here */
    uint64_t epoch;
    uint64_t next; /* the sequence of the field that is due, or 0 before the first */
    bool open;
    json_t *ongoing; /* the unended starts, by zone */
    struct reassembly reassembly;
};

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

static struct stream *find(const struct stream_tracker *self, const char *name) {
    struct stream **found = tfind(name, &self->by_name, compare_names);
    return found ? *found : NULL;
}

static uint64_t number_of(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static bool has_text(const json_t *object, const char *key, const char *text) {
    const char *found = json_string_value(json_object_get(object, key));
    return found && !strcmp(found, text);
}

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
    struct stream *stream = find(tracker, name);
    if (!stream && (stream = calloc(1, sizeof *stream))) {
        snprintf(stream->name, sizeof stream->name, "%s", name);
        if (!tsearch(stream, &tracker->by_name, compare_names)) {
            free(stream);
            return;
        }
        stream->ongoing = json_object();
    }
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
    if (!is_current(self, find(self, name), epoch))
        return NULL;
    stream_tracker_start(self, name, epoch);
    struct stream *stream = find(self, name);
    if (stream && epoch > stream->epoch) {
        stream->epoch = epoch;
        stream->next = 0;
    }
    return stream;
}

static void skip_to(const struct stream_tracker *self, struct stream *stream, uint64_t sequence) {
    if (stream->next && sequence > stream->next)
        deliver_notice(self, json_pack("{ss ss sI}", "notice", "gap", "stream", stream->name, "lost",
                                       (json_int_t)(sequence - stream->next)));
    stream->next = sequence;
}

void stream_tracker_take_chunk(struct stream_tracker *tracker, const char *name, natsMsg *chunk) {
    const struct chunk_label label = chunk_label(chunk);
    struct stream *stream = admit(tracker, name, label.epoch);
    if (!stream || label.sequence < stream->next)
        return;
    skip_to(tracker, stream, label.sequence);
    if (!reassembly_add(&stream->reassembly, chunk))
        return;
    stream->next++;
    tracker->deliver(tracker->context, stream->reassembly.bytes, stream->reassembly.size);
    reassembly_clear(&stream->reassembly);
}

void stream_tracker_take_event(struct stream_tracker *tracker, const char *name, json_t *event) {
    const char *zone = json_string_value(json_object_get(event, "zone"));
    const uint64_t epoch = number_of(event, "epoch");
    struct stream *stream = find(tracker, name);
    const json_t *start = stream && zone ? json_object_get(stream->ongoing, zone) : NULL;
    const bool follows_start = start && number_of(start, "epoch") == epoch;
    const bool is_end = has_text(event, "event", "motion_end");
    /* A start that was under way when we came is ahead of the stored events. */
    if (follows_start && (!is_end || number_of(event, "frame") < number_of(start, "frame")))
        return;
    /* A start that was shown gets its end, even from a former owner, and no other does. */
    if (follows_start)
        json_object_del(stream->ongoing, zone);
    else if (is_end || !(stream = admit(tracker, name, epoch)))
        return;
    if (zone && has_text(event, "event", "motion_start"))
        json_object_set(stream->ongoing, zone, event);
    json_object_set_new(event, "notice", json_string("event"));
    deliver_notice(tracker, json_incref(event));
}

/* A camera's removal has none. */
static uint64_t epoch_of_end(const struct stream *stream, const json_t *notice) {
    return stream && !json_object_get(notice, "epoch") ? stream->epoch : number_of(notice, "epoch");
}

bool stream_tracker_would_end(const struct stream_tracker *tracker, const char *name, const json_t *notice) {
    const struct stream *stream = find(tracker, name);
    return has_text(notice, "notice", "end") && (stream || !has_text(notice, "state", "removed")) &&
           is_current(tracker, stream, epoch_of_end(stream, notice));
}

void stream_tracker_take_end(struct stream_tracker *tracker, const char *name, const json_t *notice,
                             bool has_fields) {
    struct stream *stream = stream_tracker_would_end(tracker, name, notice)
                                ? admit(tracker, name, epoch_of_end(find(tracker, name), notice))
                                : NULL;
    if (!stream)
        return;
    if (has_fields)
        skip_to(tracker, stream, number_of(notice, "fields") + 1);
    stream->open = false;
    reassembly_clear(&stream->reassembly);
    deliver_notice(tracker, json_deep_copy(notice));
}

static void free_stream(void *node) {
    struct stream *stream = node;
    reassembly_clear(&stream->reassembly);
    json_decref(stream->ongoing);
    free(stream);
}

void stream_tracker_free(struct stream_tracker *tracker) {
    tdestroy(tracker->by_name, free_stream);
}
