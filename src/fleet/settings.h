/* How to reach a fleet, declared once in a table that the config's [nats] and the flags of `mvec` both read.
 * It needs no libnats. Any thread. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>

enum fleet_key {
    FLEET_SERVERS,
    FLEET_NAME,
    FLEET_USER,
    FLEET_PASSWORD_FILE,
    FLEET_PASSWORD,
    FLEET_CREDS_FILE,
    FLEET_CA_FILE,
    FLEET_CERT_FILE,
    FLEET_KEY_FILE,
    FLEET_FLAGS, /* the rest are only keys */
    FLEET_PASSWORD_CREDENTIAL = FLEET_FLAGS,
    FLEET_DAEMON_NAME,
    FLEET_CAPACITY,
    FLEET_REPLICAS,
    FLEET_EVENT_DAYS,
    FLEET_KEYS
};

enum { FLEET_MAX_NAME_BYTES = 32, FLEET_MAX_SERVERS = 16, FLEET_MAX_CAPACITY = 4096 };

extern const struct fleet_key_spec {
    const char *name, *flag, *argument, *help;
    bool is_path;
} fleet_keys[FLEET_KEYS];

struct fleet_settings {
    char text[FLEET_KEYS][PATH_MAX]; /* with no servers there is no fleet */
    int capacity;
    int replicas, event_days; /* 0 where nothing was said */
};

#define FLEET_SETTINGS_DEFAULT ((struct fleet_settings){.text[FLEET_NAME] = "mvec", .capacity = 256})

/* Fails with -EINVAL in a build without NATS. */
int fleet_check_built(struct error *error);

/* Returns FLEET_KEYS if there is no such key. */
enum fleet_key fleet_key_find(const char *typed);

/* All three fail with -EINVAL. The second is for values that cannot go together. */
int fleet_settings_set(struct fleet_settings *settings, enum fleet_key key, const char *value,
                       struct error *error);
int fleet_settings_check(const struct fleet_settings *settings, struct error *error);
int fleet_settings_read_password(struct fleet_settings *settings, struct error *error);

struct fleet_servers {
    char urls[FLEET_MAX_SERVERS][320]; /* without their logins */
    char login[512];                   /* USER:PASSWORD or TOKEN, or empty */
    int count;
    bool tls;
};

/* From URLs that commas or spaces part. Fails with -EINVAL, and quotes nothing. */
int fleet_servers_parse(const char *text, struct fleet_servers *servers, struct error *error);
