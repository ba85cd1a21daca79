/* The daemon's own settings, declared once in a table that its flags and the config's [daemon] both read. One
 * thread at a time. */
#pragma once

#include "base/listen_address.h"
#include "daemon/socket/rights.h"
#include "motion/backend.h"

#include <limits.h>

enum daemon_key {
    KEY_SOCKET,
    KEY_SOCKET_GROUP,
    KEY_ADMIN_GROUP,
    KEY_PICTURE_GROUP,
    KEY_STATE_DIRECTORY,
    KEY_BACKEND,
    KEY_METRICS,
    KEY_STREAMS_PER_WORKER,
    DAEMON_KEYS
};

extern const struct daemon_key_spec {
    const char *name, *flag, *argument, *help;
    bool is_path;
} daemon_keys[DAEMON_KEYS];

struct daemon_settings {
    char text[DAEMON_KEYS][PATH_MAX]; /* empty where nothing was said */
    gid_t socket_group;
    struct client_groups groups;
    enum backend_kind backend;
    struct listen_address metrics;
    int streams_per_worker; /* 0 where nothing was said */
};

#define DAEMON_SETTINGS_DEFAULT                                                                              \
    ((struct daemon_settings){.socket_group = NO_GROUP, .groups = {NO_GROUP, NO_GROUP}})

/* Returns DAEMON_KEYS if there is no such key. */
enum daemon_key daemon_key_find(const char *typed);

/* Fails with -EINVAL. */
int daemon_settings_set(struct daemon_settings *settings, enum daemon_key key, const char *value,
                        struct error *error);
