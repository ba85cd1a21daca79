/* Watches streams wherever in a fleet they run, through outages and changes of owner. One thread. */
#pragma once

#include "fleet/mailbox.h"
#include "fleet/survey.h"
#include "fleet/watched.h"

struct listener_config {
    const struct fleet_settings *settings;
    const char *const *names; /* ends with NULL; or NULL for all */
    bool events;              /* in place of fields */
    /* As in struct watched. */
    void (*deliver)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};

struct listener {
    struct follower events; /* first, so that it leads back here */
    struct listener_config config;
    struct link link;
    struct mailbox mailbox;
    struct watched watched;
    struct survey survey;
    json_t *cameras;             /* the names of those that the fleet had, as keys */
    uint64_t comings_and_goings; /* the mirror's count for that */
    double asked_at, checked_at;
    double replayed_until; /* by the server's clock */
    bool is_away;
};

/* Delivers the start of each stream, and fails if one is unknown. Close it after a failure too. */
int listener_open(struct listener *listener, const struct listener_config *config, struct error *error);

/* Delivers what comes within a moment. Fails only where trying again cannot help. */
int listener_turn(struct listener *listener, struct error *error);

void listener_close(struct listener *listener);
