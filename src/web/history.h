/* Past events and their pictures, in SQLite. docs/web.md gives the format. One thread at a time may use each.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct history;

struct history_limits {
    double seconds, bytes;
};

/* Without `create`, it fails with -ENOENT if there is none. */
int history_open(const char *directory, bool create, struct history **history, struct error *error);
void history_close(struct history *history);

/* Events are added between these two, and all or none of them are stored. The second removes what is beyond
 * the limits. If `status` is a failure, it only undoes the rest, and returns that. */
int history_begin(struct history *history, struct error *error);
int history_commit(struct history *history, int status, struct history_limits limits, struct error *error);

/* A start that is replayed takes up the one that was stored before, if there is one. */
int history_add(struct history *history, const json_t *event, const uint8_t *picture, size_t size,
                struct error *error);

/* Ends the starts that have no end, as of the latest event. */
int history_interrupt(struct history *history, struct error *error);

struct history_query {
    const char *stream, *place; /* NULL for any; a place is a zone or a line */
    double from, until;         /* Unix seconds */
    int64_t edge;      /* of the events at the very time where the list begins, only those beyond this id */
    bool newest_first; /* the list then has no ends, and each start has its own as "end" */
    int limit;
};

/* Each event has its "id", and a "picture" only if one is stored. */
int history_list(struct history *history, const struct history_query *query, json_t **events,
                 struct error *error);

/* The names of the zones and lines in the latest events of a stream, or with NULL of all. */
json_t *history_places(struct history *history, const char *stream);

/* The file is for free(). Fails with -ENOENT if there is none. */
int history_picture(struct history *history, int64_t id, uint8_t **file, size_t *size, struct error *error);

/* The time of the latest event of a stream, or 0. */
double history_latest(struct history *history, const char *stream);

/* From a local time such as "2026-12-30 22:00". With `is_end`, a date alone stands for the end of that day.
 * Returns false if it is no time. */
bool history_parse_time(struct history *history, const char *text, bool is_end, double *time);
