/* Runs a user's command for each event, one at a time and in order, on a thread of its own. The calls belong
 * to one other thread. */
#pragma once

#include "base/error.h"
#include "client/mvec.h"

#include <jansson.h>
#include <stdbool.h>

struct event_command;

/* The command is for /bin/sh, and must outlast this. */
int event_command_start(const char *command, struct event_command **runner, struct error *error);

/* It copies both. `picture` may be NULL. */
void event_command_add(struct event_command *runner, const json_t *event, const mvec_picture *picture);

/* Waits until the command has run for all events. Returns false if it could not be started for some. */
bool event_command_finish(struct event_command *runner);
