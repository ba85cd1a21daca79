/* A received message, as the rest of the library sees it. */
#pragma once

#include "base/field.h"
#include "client/mvec.h"
#include "wire/message.h"

#include <stdalign.h>
#include <stdbool.h>
#include <sys/queue.h>

struct message_field {
    mvec_field shown; /* first, so that it leads back here */
    struct field_planes planes;
    struct field_objects objects;
};

struct mvec_message {
    struct message_field field;
    struct message_field *enclosed; /* in a parcel */
    int enclosed_count;
    mvec_event event;     /* its kind is NULL in any other message */
    mvec_picture picture; /* its data is NULL if there is none */
    json_t *json;
    int descriptor; /* that came with it, or -1 */
    struct wire_prefix prefix;
    STAILQ_ENTRY(mvec_message) link;
    alignas(8) uint8_t body[]; /* with a NUL after it */
};

/* Makes room for the body that the prefix announces. */
int message_allocate(struct wire_prefix prefix, mvec_message **message);

/* Reads the body once it is filled. A message of an unknown kind is left with no field and no JSON. */
int message_parse(mvec_message *message);

/* Makes the message that the daemon would have sent for that object. */
int message_from_json(const json_t *json, mvec_message **message);

bool message_is_notice(const mvec_message *message, const char *name);

/* Whether it answers mvec_put() or mvec_search(). */
bool message_is_tagged(const mvec_message *message);
