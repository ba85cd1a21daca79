/* What `mvec` does to a whole fleet. Each call outlasts the election of a new leader. One thread. */
#pragma once

#include "fleet/nats/connection.h"

/* Connects. Close it after a failure too. */
int fleet_client_open(struct fleet_connection *conn, const struct fleet_settings *settings,
                      struct error *error);
void fleet_client_close(struct fleet_connection *conn);

/* Calls `attempt` until it no longer fails with -EAGAIN, or that has gone on for too long. */
int fleet_client_retry(struct fleet_connection *conn, int (*attempt)(void *context, struct error *error),
                       void *context, struct error *error);

/* `options` and `changes` are objects of strings. `check` is as for camera_change(). */
int fleet_client_add(struct fleet_connection *conn, const char *name, const char *url, json_t *options,
                     struct error *error);
int fleet_client_set(struct fleet_connection *conn, const char *name, json_t *changes,
                     int (*check)(json_t *options, struct error *error), struct error *error);
int fleet_client_remove(struct fleet_connection *conn, const char *name, struct error *error);
