/* Holds the connections to the daemon and to the broker, and passes what comes to the mirror. The main
 * thread. */
#pragma once

#include "mqtt/broker.h"

/* Runs until it is interrupted. It waits for a daemon or a broker that is away, and fails only if the broker
 * refuses it before it has ever been accepted. `socket` may be NULL. */
int bridge_run(const char *socket, const struct broker_settings *settings, const struct topic_roots *roots,
               struct error *error);
