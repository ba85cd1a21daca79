/* The status of a whole fleet: its records, and what its daemons say when they are asked. One thread. */
#pragma once

#include "fleet/mirror.h"

struct survey {
    struct link *link;
    struct mirror cameras, daemons;
    json_t *ongoing; /* the starts of events that were under way, by STREAM/ZONE */
};

void survey_open(struct survey *survey, struct link *link);

/* As docs/fleet.md describes it. */
int survey_take(struct survey *survey, json_t **status, struct error *error);

void survey_close(struct survey *survey);
