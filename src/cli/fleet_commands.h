/* The fleet's side of the commands. A build without NATS links fleet_commands_absent.c instead. */
#pragma once

#include "fleet/client/subscriber_config.h"

#include <jansson.h>
#include <stdint.h>

/* All three return the exit status. `options` is "key=value" strings that end with NULL. */
int fleet_add(const struct fleet_settings *settings, const char *name, const char *url,
              const char *const *options);
int fleet_set(const struct fleet_settings *settings, const char *name, const char *const *options);
int fleet_remove(const struct fleet_settings *settings, const char *name);

/* Keeps its connection and its copy of the records from one status to the next. */
struct fleet_reader;

/* `*reader` is NULL at first. Close it after a failure too. */
int fleet_reader_fetch(struct fleet_reader **reader, const struct fleet_settings *settings, json_t **status,
                       struct error *error);
void fleet_reader_close(struct fleet_reader *reader);

/* Delivers messages for as long as `goes_on`, which is first asked once all streams have been announced. */
int fleet_watch(const struct fleet_subscriber_config *config, bool (*goes_on)(void *context),
                struct error *error);
