#include "client/message.h"

#include "client/failure.h"
#include "wire/field_codec.h"
#include "wire/json_members.h"
#include "wire/number_json.h"

#include <stdlib.h>
#include <unistd.h>

int message_allocate(struct wire_prefix prefix, mvec_message **message) {
    if (prefix.size > WIRE_MAX_MESSAGE_BYTES)
        return FAIL(local_failure(), EPROTO, "a message is larger than the protocol allows");
    mvec_message *self = malloc(sizeof *self + prefix.size + 1);
    if (!self)
        return FAIL_NO_MEMORY(local_failure());
    *self = (mvec_message){.descriptor = -1, .prefix = prefix};
    self->body[prefix.size] = '\0';
    *message = self;
    return 0;
}

static int parse_field(uint8_t *body, size_t size, struct message_field *parsed) {
    struct field field;
    struct error error;
    if (wire_field_decode(body, size, &field, &error) < 0)
        return FAIL(local_failure(), EPROTO, "%s", error.text);
    parsed->planes = field.planes;
    parsed->objects = field.objects;
    parsed->shown = (mvec_field){
        .stream = field.stream,
        .epoch = field.epoch,
        .frame = field.frame,
        .ref = field.ref,
        .dropped = field.dropped,
        .pts = field.pts,
        .ref_pts = field.ref_pts,
        .time = field.time,
        .width = field.width,
        .height = field.height,
        .rotation = field.rotation,
        .block = field.block,
        .block_height = field.block_height ? field.block_height : field.block,
        .cols = field.cols,
        .rows = field.rows,
        .capture_time = field.capture_time,
        .suspect = field.suspect,
        .decoded_time = field.decoded_time,
        .cut = field.cut,
        .cut_unknown = field.cut_unknown,
        .camera = {field.camera.dx, field.camera.dy, field.camera.scale, field.camera.angle},
    };
    return 0;
}

static int parse_json(mvec_message *self, size_t size) {
    /* jansson lets a NUL pass after a number, and the text would end there for mvec_message_json(). */
    if (!memchr(self->body, 0, size))
        self->json = json_loadb((const char *)self->body, size, 0, NULL);
    return json_is_object(self->json) ? 0 : FAIL(local_failure(), EPROTO, "a message is not a JSON object");
}

static void parse_event(mvec_message *self) {
    mvec_event *event = &self->event;
    json_int_t epoch = 0;
    json_int_t frame = 0;
    json_t *pts = NULL;
    json_t *zone = NULL;
    const char *reason = "";
    if (!message_is_notice(self, "event") ||
        json_unpack(self->json, "{ss ss sI sI so so sF si si s?{si si si si} s?F s?F s?F s?s}", "event",
                    &event->kind, "stream", &event->stream, "epoch", &epoch, "frame", &frame, "zone", &zone,
                    "pts", &pts, "time", &event->time, "width", &event->width, "height", &event->height,
                    "box", "x", &event->box.x, "y", &event->box.y, "width", &event->box.width, "height",
                    &event->box.height, "speed", &event->speed, "direction", &event->direction, "duration",
                    &event->duration, "reason", &reason) < 0) {
        event->kind = NULL;
        return;
    }
    event->replayed = json_is_true(json_object_get(self->json, "replayed"));
    event->object = member_number(self->json, "object");
    event->line = member_text(self->json, "line");
    event->side = member_text(self->json, "side");
    event->epoch = (uint64_t)epoch;
    event->frame = (uint64_t)frame;
    event->zone = json_string_value(zone);
    event->pts = json_is_number(pts) ? json_number_value(pts) : NAN;
    event->interrupted = !strcmp(reason, "interrupted");
}

static int add_enclosed(mvec_message *self, uint8_t *body, size_t size) {
    const size_t count = (size_t)self->enclosed_count;
    if ((count & (count - 1)) == 0) {
        struct message_field *doubled = realloc(self->enclosed, (2 * count + 1) * sizeof *doubled);
        if (!doubled)
            return FAIL_NO_MEMORY(local_failure());
        self->enclosed = doubled;
    }
    return parse_field(body, size, &self->enclosed[self->enclosed_count++]);
}

static void add_picture(mvec_message *self, const uint8_t *file, size_t size) {
    const json_t *result = json_object_get(self->json, "result");
    const json_t *facts = result ? result : json_object_get(self->json, "picture");
    self->picture = (mvec_picture){file,
                                   size,
                                   member_number(facts, "epoch"),
                                   member_number(facts, "frame"),
                                   (int32_t)member_number(facts, "width"),
                                   (int32_t)member_number(facts, "height"),
                                   (int32_t)member_number(facts, "rotation"),
                                   json_number_value(json_object_get(facts, "pixel_aspect"))};
}

/* The daemon's data is whole messages, each padded to the alignment. */
static int parse_parcel(mvec_message *self) {
    const size_t text_size = strlen((const char *)self->body);
    int status = parse_json(self, text_size);
    size_t offset = wire_data_offset(text_size);
    while (status == 0 && offset + WIRE_PREFIX_BYTES <= self->prefix.size) {
        const struct wire_prefix inner = wire_prefix_get(self->body + offset);
        offset += WIRE_PREFIX_BYTES;
        if (inner.kind == WIRE_FIELD && inner.size <= self->prefix.size - offset)
            status = add_enclosed(self, self->body + offset, inner.size);
        if (inner.kind == WIRE_PICTURE && inner.size <= self->prefix.size - offset)
            add_picture(self, self->body + offset, inner.size);
        offset += align_up(inner.size, WIRE_ALIGNMENT);
    }
    if (status == 0 && offset != self->prefix.size)
        return FAIL(local_failure(), EPROTO, "a parcel's contents do not add up to its size");
    parse_event(self);
    return status;
}

int message_parse(mvec_message *message) {
    switch (message->prefix.kind) {
    case WIRE_JSON: {
        int status = parse_json(message, message->prefix.size);
        parse_event(message);
        return status;
    }
    case WIRE_FIELD:
        return parse_field(message->body, message->prefix.size, &message->field);
    case WIRE_PARCEL:
        return parse_parcel(message);
    default:
        return 0;
    }
}

static int copy_and_parse(struct wire_prefix prefix, const void *body, mvec_message **message) {
    mvec_message *self = NULL;
    int status = message_allocate(prefix, &self);
    if (status < 0)
        return status;
    memcpy(self->body, body, prefix.size);
    status = message_parse(self);
    if (status < 0)
        mvec_message_free(self);
    else
        *message = self;
    return status;
}

int message_from_json(const json_t *json, mvec_message **message) {
    char *text = json_dumps(json, JSON_COMPACT | WIRE_PRECISION);
    if (!text)
        return FAIL_NO_MEMORY(local_failure());
    const struct wire_prefix prefix = {.size = (uint32_t)strlen(text), .kind = WIRE_JSON};
    const int status = copy_and_parse(prefix, text, message);
    free(text);
    return status;
}

int mvec_message_decode(const void *bytes, size_t size, mvec_message **message) {
    *message = NULL;
    if (size < WIRE_PREFIX_BYTES || wire_prefix_get(bytes).size != size - WIRE_PREFIX_BYTES)
        return FAIL(local_failure(), EPROTO, "a message is not of the size that its prefix gives");
    return copy_and_parse(wire_prefix_get(bytes), (const uint8_t *)bytes + WIRE_PREFIX_BYTES, message);
}

static const char *text_of(const mvec_message *self, const char *key) {
    return json_string_value(json_object_get(self->json, key));
}

bool message_is_notice(const mvec_message *message, const char *name) {
    const char *notice = text_of(message, "notice");
    return notice && !strcmp(notice, name);
}

bool message_is_tagged(const mvec_message *message) {
    return json_object_get(message->json, "id") && json_object_get(message->json, "tag");
}

enum mvec_message_type mvec_message_type(const mvec_message *message) {
    if (message->prefix.kind == WIRE_FIELD)
        return MVEC_FIELD;
    if (message_is_tagged(message))
        return MVEC_REPLY;
    if (mvec_message_event(message))
        return MVEC_EVENT;
    if (message_is_notice(message, "start"))
        return MVEC_START;
    if (message_is_notice(message, "gap"))
        return MVEC_GAP;
    return message_is_notice(message, "end") ? MVEC_END : MVEC_OTHER;
}

const char *mvec_message_stream(const mvec_message *message) {
    return message->json ? text_of(message, "stream") : message->field.shown.stream;
}

const mvec_field *mvec_message_field(const mvec_message *message) {
    return message->prefix.kind == WIRE_FIELD ? &message->field.shown : NULL;
}

const mvec_event *mvec_message_event(const mvec_message *message) {
    return message->event.kind ? &message->event : NULL;
}

const mvec_picture *mvec_message_picture(const mvec_message *message) {
    return message->picture.data ? &message->picture : NULL;
}

uint64_t mvec_message_lost(const mvec_message *message) {
    return (uint64_t)json_integer_value(json_object_get(message->json, "lost"));
}

static const char *refusal_of(const mvec_message *self, const char *key) {
    return json_string_value(json_object_get(json_object_get(self->json, "error"), key));
}

const char *mvec_message_error(const mvec_message *message) {
    return message_is_tagged(message) ? refusal_of(message, "message") : text_of(message, "error");
}

const char *mvec_message_error_code(const mvec_message *message) {
    return refusal_of(message, "code");
}

uint64_t mvec_message_tag(const mvec_message *message) {
    return (uint64_t)json_integer_value(json_object_get(message->json, "tag"));
}

int mvec_message_field_count(const mvec_message *message) {
    return message->enclosed_count;
}

const mvec_field *mvec_message_field_at(const mvec_message *message, int index) {
    return index >= 0 && index < message->enclosed_count ? &message->enclosed[index].shown : NULL;
}

const char *mvec_message_json(const mvec_message *message) {
    return message->json ? (const char *)message->body : NULL;
}

static const struct field_planes *planes_of(const mvec_field *field) {
    return &((const struct message_field *)field)->planes;
}

const mvec_vector *mvec_field_vectors(const mvec_field *field) {
    return (const mvec_vector *)planes_of(field)->vectors;
}

const uint32_t *mvec_field_sad(const mvec_field *field) {
    return planes_of(field)->sad;
}

const uint8_t *mvec_field_confidence(const mvec_field *field) {
    return planes_of(field)->confidence;
}

const mvec_remainder *mvec_field_remainders(const mvec_field *field) {
    return (const mvec_remainder *)planes_of(field)->remainders;
}

const uint8_t *mvec_field_occlusion(const mvec_field *field) {
    return planes_of(field)->occlusion;
}

const uint32_t *mvec_field_activity(const mvec_field *field) {
    return planes_of(field)->activity;
}

_Static_assert(sizeof(mvec_object) == sizeof(struct field_object), "objects are used where they lie");

const mvec_object *mvec_field_objects(const mvec_field *field, int *count) {
    const struct field_objects *objects = &((const struct message_field *)field)->objects;
    *count = objects->count;
    return (const mvec_object *)objects->list;
}

const char *mvec_field_zone(const mvec_field *field, int bit) {
    const struct field_objects *objects = &((const struct message_field *)field)->objects;
    for (size_t at = 0; at < objects->zone_names_size; at += strlen(objects->zone_names + at) + 1)
        if (bit-- == 0)
            return objects->zone_names + at;
    return NULL;
}

void mvec_message_free(mvec_message *message) {
    if (!message)
        return;
    if (message->descriptor >= 0)
        close(message->descriptor);
    json_decref(message->json);
    free(message->enclosed);
    free(message);
}
