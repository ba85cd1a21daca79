/* The config file of docs/configuration.md. A mistake reads "FILE:LINE: cause". One thread at a time. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/config/settings.h"
#include "fleet/settings.h"
#include "options/flags.h"
#include "pipeline/streams/stream_spec.h"

#include <jansson.h>

struct configured_stream {
    char name[MAX_NAME_BYTES + 1];
    struct stream_spec spec;
    int password_line;
};

struct config {
    struct daemon_settings daemon;
    struct fleet_settings fleet;
    int fleet_password_line;
    struct stream_options defaults;
    struct configured_stream *streams;
    int stream_count;
    bool blank;    /* it has not even a comment */
    json_t *names; /* of the streams, as an object's keys */
};

/* `flags` override the file's defaults. With no `path` there are only those. Free it after a failure too. */
int config_load(const char *path, const struct settings *flags, struct config *config, struct error *error);

/* The same from memory. */
int config_parse(const char *path, const char *text, const struct settings *flags, struct config *config,
                 struct error *error);

/* From the files and credentials that the streams and [nats] name. */
int config_read_passwords(struct config *config, const char *path, bool skip_credentials,
                          struct error *error);

bool config_has_stream(const struct config *config, const char *name);

void config_free(struct config *config);
