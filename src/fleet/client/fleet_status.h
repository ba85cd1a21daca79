/* The status of a whole fleet: its records, and what its daemons say when they are asked. One thread. */
#pragma once

#include "fleet/records/bucket_cache.h"

struct survey {
    struct fleet_connection *conn;
    struct bucket_cache cameras, daemons;
    json_t *ongoing; /* the starts of events that were under way, by STREAM/ZONE */
};

void survey_open(struct survey *survey, struct fleet_connection *conn);

/* As docs/fleet.md describes it. */
int survey_take(struct survey *survey, json_t **status, struct error *error);

void survey_close(struct survey *survey);
