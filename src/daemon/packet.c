#include "daemon/packet.h"

#include "wire/field_codec.h"
#include "wire/message.h"

#include <stdlib.h>

static struct packet *allocate(size_t size) {
    struct packet *packet = malloc(sizeof *packet + size);
    if (packet)
        *packet = (struct packet){.references = 1, .size = size};
    return packet;
}

struct packet *packet_from_field(const struct field *field) {
    size_t size = wire_field_size(field);
    struct packet *packet = allocate(WIRE_PREFIX_BYTES + size);
    if (packet) {
        wire_prefix_put(packet->bytes, size, WIRE_FIELD);
        wire_field_encode(field, packet->bytes + WIRE_PREFIX_BYTES);
    }
    return packet;
}

struct packet *packet_from_json(json_t *json) {
    size_t size = 0;
    uint8_t *bytes = json ? wire_json_encode(json, &size) : NULL;
    struct packet *packet = bytes ? allocate(size) : NULL;
    if (packet)
        memcpy(packet->bytes, bytes, size);
    free(bytes);
    json_decref(json);
    return packet;
}

struct packet *packet_share(struct packet *packet) {
    if (packet)
        packet->references++;
    return packet;
}

void packet_release(struct packet *packet) {
    if (packet && --packet->references == 0)
        free(packet);
}

static bool grow(struct packet_queue *queue) {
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

bool packet_queue_push(struct packet_queue *queue, struct packet *packet) {
    if (!packet || (queue->count == queue->capacity && !grow(queue))) {
        packet_release(packet);
        return false;
    }
    queue->ring[(queue->head + queue->count++) % queue->capacity] = packet;
    queue->bytes += packet->size;
    return true;
}

struct packet *packet_queue_pop(struct packet_queue *queue) {
    if (!queue->count)
        return NULL;
    struct packet *packet = queue->ring[queue->head];
    queue->head = (queue->head + 1) % queue->capacity;
    queue->count--;
    queue->bytes -= packet->size;
    return packet;
}

void packet_queue_clear(struct packet_queue *queue) {
    while (queue->count)
        packet_release(packet_queue_pop(queue));
    free(queue->ring);
    *queue = (struct packet_queue){0};
}
