#include "daemon/socket/packet.h"

#include "wire/field_codec.h"
#include "wire/message.h"
#include "wire/number_json.h"

#include <stdlib.h>
#include <unistd.h>

static struct packet *allocate(size_t size) {
    struct packet *packet = malloc(sizeof *packet + size);
    if (packet)
        *packet = (struct packet){.references = 1, .descriptor = -1, .size = size};
    return packet;
}

static size_t size_of_message(const struct field *field) {
    return WIRE_PREFIX_BYTES + wire_field_size(field);
}

/* Returns the message's end. */
static uint8_t *put_message(uint8_t *bytes, const struct field *field) {
    wire_prefix_put(bytes, wire_field_size(field), WIRE_FIELD);
    wire_field_encode(field, bytes + WIRE_PREFIX_BYTES);
    return bytes + size_of_message(field);
}

struct packet *packet_from_field(const struct field *field) {
    struct packet *packet = allocate(size_of_message(field));
    if (packet)
        put_message(packet->bytes, field);
    return packet;
}

/* Leaves room for the data. */
static struct packet *from_text(const char *text, enum wire_kind kind, size_t data_size) {
    struct packet *packet = text ? allocate(wire_head_size(kind, strlen(text)) + data_size) : NULL;
    if (packet)
        wire_head_put(packet->bytes, kind, text, strlen(text), data_size);
    return packet;
}

struct packet *packet_from_text(const char *json) {
    return from_text(json, WIRE_JSON, 0);
}

static struct packet *from_head(json_t *json, enum wire_kind kind, size_t data_size) {
    char *text = json ? json_dumps(json, JSON_COMPACT | WIRE_PRECISION) : NULL;
    struct packet *packet = from_text(text, kind, data_size);
    free(text);
    json_decref(json);
    return packet;
}

struct packet *packet_from_json(json_t *json) {
    return from_head(json, WIRE_JSON, 0);
}

struct packet *packet_from_parcel(json_t *json, const struct field *fields, int count) {
    size_t data_size = 0;
    for (int i = 0; i < count; i++)
        data_size += size_of_message(&fields[i]);
    struct packet *packet = from_head(json, WIRE_PARCEL, data_size);
    uint8_t *next = packet ? packet->bytes + packet->size - data_size : NULL;
    for (int i = 0; next && i < count; i++)
        next = put_message(next, &fields[i]);
    return packet;
}

struct packet *packet_from_picture(json_t *json, const uint8_t *file, size_t size) {
    const size_t padded = align_up(size, WIRE_ALIGNMENT);
    struct packet *packet = from_head(json, WIRE_PARCEL, WIRE_PREFIX_BYTES + padded);
    if (!packet)
        return NULL;
    uint8_t *body = packet->bytes + packet->size - padded;
    wire_prefix_put(body - WIRE_PREFIX_BYTES, size, WIRE_PICTURE);
    memcpy(body, file, size);
    memset(body + size, 0, padded - size);
    return packet;
}

struct packet *packet_of_padding(void) {
    struct packet *packet = allocate(WIRE_PREFIX_BYTES);
    if (packet)
        wire_prefix_put(packet->bytes, 0, WIRE_PADDING);
    return packet;
}

struct packet *packet_share(struct packet *packet) {
    if (packet)
        packet->references++;
    return packet;
}

void packet_release(struct packet *packet) {
    if (!packet || --packet->references)
        return;
    if (packet->descriptor >= 0)
        close(packet->descriptor);
    free(packet);
}

static bool grow(struct send_queue *queue) {
    size_t capacity = queue->capacity ? 2 * queue->capacity : 4;
    struct packet **ring = calloc(capacity, sizeof(struct packet *));
    if (!ring)
        return false;
    for (size_t i = 0; i < queue->capacity; i++)
        ring[i] = queue->ring[(queue->head + i) % queue->capacity];
    free(queue->ring);
    queue->ring = ring;
    queue->capacity = capacity;
    queue->head = 0;
    return true;
}

bool send_queue_push(struct send_queue *queue, struct packet *packet) {
    if (!packet || (queue->count == queue->capacity && !grow(queue))) {
        packet_release(packet);
        return false;
    }
    queue->ring[(queue->head + queue->count++) % queue->capacity] = packet;
    queue->bytes += packet->size + packet->shared_size;
    holding_charge(queue->holding, (int64_t)(packet->size + packet->shared_size));
    return true;
}

struct packet *send_queue_pop(struct send_queue *queue) {
    if (!queue->count)
        return NULL;
    struct packet *packet = queue->ring[queue->head];
    queue->head = (queue->head + 1) % queue->capacity;
    queue->count--;
    queue->bytes -= packet->size + packet->shared_size;
    holding_charge(queue->holding, -(int64_t)(packet->size + packet->shared_size));
    return packet;
}

void send_queue_clear(struct send_queue *queue) {
    while (queue->count)
        packet_release(send_queue_pop(queue));
    free(queue->ring);
    *queue = (struct send_queue){.holding = queue->holding};
}
