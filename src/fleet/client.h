/* What `mvec` does to a whole fleet. Each call outlasts the election of a new leader. One thread. */
#pragma once

#include "fleet/link.h"

/* Connects. Close it after a failure too. */
int fleet_client_open(struct link *link, const struct fleet_settings *settings, struct error *error);
void fleet_client_close(struct link *link);

/* Calls `attempt` until it no longer fails with -EAGAIN, or that has gone on for too long. */
int fleet_client_persist(struct link *link, int (*attempt)(void *context, struct error *error), void *context,
                         struct error *error);

/* `options` is an object of strings. */
int fleet_client_add(struct link *link, const char *name, const char *url, json_t *options,
                     struct error *error);
int fleet_client_remove(struct link *link, const char *name, struct error *error);
