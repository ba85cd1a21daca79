#include "client/message.h"

#include "client/failure.h"
#include "wire/field_codec.h"

#include <stdlib.h>

int message_allocate(struct wire_prefix prefix, mvec_message **message) {
    if (prefix.size > WIRE_MAX_MESSAGE_BYTES)
        return FAIL(local_failure(), EPROTO, "a message is larger than the protocol allows");
    mvec_message *self = malloc(sizeof *self + prefix.size + 1);
    if (!self)
        return FAIL_NO_MEMORY(local_failure());
    *self = (mvec_message){.prefix = prefix};
    self->body[prefix.size] = '\0';
    *message = self;
    return 0;
}

static int parse_field(mvec_message *self) {
    struct field field;
    struct error error;
    if (wire_field_decode(self->body, self->prefix.size, &field, &error) < 0)
        return FAIL(local_failure(), EPROTO, "%s", error.text);
    self->planes = field.planes;
    self->field = (mvec_field){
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
        .cols = field.cols,
        .rows = field.rows,
        .capture_time = field.capture_time,
        .suspect = field.suspect,
        .decoded_time = field.decoded_time,
    };
    return 0;
}

int message_parse(mvec_message *message) {
    if (message->prefix.kind != WIRE_JSON)
        return message->prefix.kind == WIRE_FIELD ? parse_field(message) : 0;
    /* jansson lets a NUL pass after a number, and the text would end there for mvec_message_json(). */
    if (!memchr(message->body, 0, message->prefix.size))
        message->json = json_loadb((const char *)message->body, message->prefix.size, 0, NULL);
    return json_is_object(message->json) ? 0
                                         : FAIL(local_failure(), EPROTO, "a message is not a JSON object");
}

int mvec_message_decode(const void *bytes, size_t size, mvec_message **message) {
    *message = NULL;
    if (size < WIRE_PREFIX_BYTES || wire_prefix_get(bytes).size != size - WIRE_PREFIX_BYTES)
        return FAIL(local_failure(), EPROTO, "a message is not of the size that its prefix gives");
    mvec_message *self = NULL;
    int status = message_allocate(wire_prefix_get(bytes), &self);
    if (status < 0)
        return status;
    memcpy(self->body, (const uint8_t *)bytes + WIRE_PREFIX_BYTES, self->prefix.size);
    status = message_parse(self);
    if (status < 0)
        mvec_message_free(self);
    else
        *message = self;
    return status;
}

static const char *text_of(const mvec_message *self, const char *key) {
    return json_string_value(json_object_get(self->json, key));
}

bool message_is_notice(const mvec_message *message, const char *name) {
    const char *notice = text_of(message, "notice");
    return notice && !strcmp(notice, name);
}

enum mvec_message_type mvec_message_type(const mvec_message *message) {
    if (message->prefix.kind == WIRE_FIELD)
        return MVEC_FIELD;
    if (message_is_notice(message, "start"))
        return MVEC_START;
    if (message_is_notice(message, "gap"))
        return MVEC_GAP;
    return message_is_notice(message, "end") ? MVEC_END : MVEC_OTHER;
}

const char *mvec_message_stream(const mvec_message *message) {
    return message->json ? text_of(message, "stream") : message->field.stream;
}

const mvec_field *mvec_message_field(const mvec_message *message) {
    return message->prefix.kind == WIRE_FIELD ? &message->field : NULL;
}

uint64_t mvec_message_lost(const mvec_message *message) {
    return (uint64_t)json_integer_value(json_object_get(message->json, "lost"));
}

const char *mvec_message_error(const mvec_message *message) {
    return text_of(message, "error");
}

const char *mvec_message_json(const mvec_message *message) {
    return message->json ? (const char *)message->body : NULL;
}

static const struct field_planes *planes_of(const mvec_field *field) {
    return &((const mvec_message *)field)->planes;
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

const uint32_t *mvec_field_activity(const mvec_field *field) {
    return planes_of(field)->activity;
}

void mvec_message_free(mvec_message *message) {
    if (message)
        json_decref(message->json);
    free(message);
}
