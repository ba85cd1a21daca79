/* Follows the daemon's events, and stores them in the history. What cannot be stored, as on a full disk,
 * waits in memory. The calls belong to the main thread, except where it says otherwise. */
#pragma once

#include "web/history.h"

struct recorder;

/* The texts must outlast it. `socket` may be NULL. Returns NULL if memory is short. */
struct recorder *recorder_create(const char *socket, const char *directory, struct history_limits limits);

/* Does what there is to do, and waits for that no longer than a moment. It first connects if need be. */
void recorder_run(struct recorder *recorder);

/* Any thread. Adds "moving" to each of the status's streams, which lists the zones that have an event, and
 * adds "history_error" to the status. */
void recorder_describe(struct recorder *recorder, json_t *status);

/* Ends the events that are under way, and stores what waits. Returns false if some could not be stored. */
bool recorder_finish(struct recorder *recorder);
