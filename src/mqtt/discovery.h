/* The retained messages that show one camera in Home Assistant. Any thread. */
#pragma once

#include "mqtt/topics.h"

#include <jansson.h>
#include <stdbool.h>

/* Adds each payload to `messages`, with its topic as the key: first the states, and then the entities that
 * read them. `stream` is an entry of the daemon's status. `moving` has the camera's zones that have an event
 * as its keys. */
void discovery_describe(const struct topic_roots *roots, const json_t *stream, const json_t *moving,
                        bool is_armed, json_t *messages);
