/* The status of a whole fleet: its records, and what its daemons say when they are asked. One thread. */
#pragma once

#include "fleet/records/bucket_cache.h"

/* It keeps its copy of the records from one status to the next. */
struct fleet_status {
    struct fleet_connection *conn;
    struct bucket_cache cameras, daemons;
    json_t *ongoing; /* the starts of the events that were under way, as the values of an object */
};

void fleet_status_open(struct fleet_status *reader, struct fleet_connection *conn);

/* As docs/fleet.md describes it. */
int fleet_status_read(struct fleet_status *reader, json_t **status, struct error *error);

void fleet_status_close(struct fleet_status *reader);
