/* What a client can ask a fleet's daemons to send. It needs no libnats. */
#pragma once

enum ask { ASK_EVENTS, ASK_OBJECTS, ASK_FIELDS, ASKS };

/* The body of the request, and the kind of the subject on which the answers come. */
static inline const char *ask_name(enum ask ask) {
    return ask == ASK_EVENTS ? "events" : ask == ASK_OBJECTS ? "objects" : "fields";
}
