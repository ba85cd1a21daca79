/* What to watch in a fleet. It needs no libnats. */
#pragma once

#include "fleet/ask.h"
#include "fleet/settings.h"

#include <stddef.h>
#include <stdint.h>

struct fleet_subscriber_config {
    const struct fleet_settings *settings;
    const char *const *names; /* ends with NULL; or NULL for all */
    enum ask ask;
    /* As in struct stream_tracker. */
    void (*deliver)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};
