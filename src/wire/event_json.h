/* An event as the notice of docs/protocol.md. Any thread. */
#pragma once

#include "scene/events.h"

#include <jansson.h>

/* Returns NULL if memory is short. */
json_t *wire_event_to_json(const struct event *event);
