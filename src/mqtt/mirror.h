/* Keeps what a broker retains the same as what the daemon sees. It stores nothing itself: at each connection
 * it reads what the broker has, and sends what differs. One thread. */
#pragma once

#include "client/mvec.h"
#include "mqtt/broker.h"

#include <jansson.h>

struct mirror;

/* NULL if memory is short. */
struct mirror *mirror_create(const struct topic_roots *roots);

/* For a new connection, in this order. Nothing is published before it is attached. */
struct broker_handler mirror_handler(struct mirror *mirror);
int mirror_read_retained(struct mirror *mirror, struct broker *broker, struct error *error);
void mirror_attach(struct mirror *mirror, struct broker *broker);
void mirror_detach(struct mirror *mirror);

/* The daemon's status, or NULL if it is away. */
void mirror_set_status(struct mirror *mirror, const json_t *status);

/* Returns false if it should have been published, and there is no broker. `picture` may be NULL. */
bool mirror_add_event(struct mirror *mirror, const json_t *event, const mvec_picture *picture);

/* Call it now and then. While the broker is behind, a camera's newer picture replaces one that waits. */
void mirror_send_pictures(struct mirror *mirror);

void mirror_destroy(struct mirror *mirror);
