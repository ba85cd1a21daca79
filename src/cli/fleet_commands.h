/* The fleet's side of the commands. Only a build with NATS has it. */
#pragma once

#include "fleet/settings.h"

#include <jansson.h>
#include <stdint.h>

/* Both return the exit status. `options` is "key=value" strings that end with NULL. */
int fleet_add(const struct fleet_settings *settings, const char *name, const char *url,
              const char *const *options);
int fleet_remove(const struct fleet_settings *settings, const char *name);

/* Keeps its connection and its copy of the records from one status to the next. */
struct fleet_status;

/* `*reader` is NULL at first. Close it after a failure too. */
int fleet_status_read(struct fleet_status **reader, const struct fleet_settings *settings, json_t **status,
                      struct error *error);
void fleet_status_close(struct fleet_status *reader);
