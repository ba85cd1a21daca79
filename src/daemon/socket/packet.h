/* Encoded messages, shared by all who are to receive them, and queues of them. The loop's thread,
 * though any may make a packet. */
#pragma once

#include "base/field.h"
#include "daemon/socket/budget.h"

#include <jansson.h>
#include <stdbool.h>

struct packet {
    int references;
    int descriptor;     /* passed along with it, or -1 */
    size_t shared_size; /* of the memory that the descriptor holds for the client alone */
    size_t size;
    uint8_t bytes[];
};

/* Each returns one reference, or NULL if memory is short. `json` is consumed, and may be NULL. */
struct packet *packet_from_field(const struct field *field);
struct packet *packet_from_json(json_t *json);
struct packet *packet_from_text(const char *json);
struct packet *packet_from_parcel(json_t *json, const struct field *fields, int count);
struct packet *packet_from_picture(json_t *json, const uint8_t *file, size_t size);
struct packet *packet_of_padding(void);

struct packet *packet_share(struct packet *packet);
void packet_release(struct packet *packet);

struct send_queue {
    struct holding *holding; /* set this, and zero the rest */
    struct packet **ring;
    size_t capacity, head, count;
    size_t bytes;
};

/* Consumes the reference. Returns false if `packet` is NULL or memory is short. */
bool send_queue_push(struct send_queue *queue, struct packet *packet);
/* Returns NULL if the queue is empty. */
struct packet *send_queue_pop(struct send_queue *queue);
void send_queue_clear(struct send_queue *queue);
