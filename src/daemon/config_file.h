/* The config file of docs/configuration.md. A mistake reads "FILE:LINE: cause". The main thread. */
#pragma once

#include "base/flags.h"
#include "daemon/bounds.h"
#include "motion/backend.h"
#include "pipeline/stream_spec.h"

#include <jansson.h>
#include <limits.h>

/* Empty where the file does not say. */
struct daemon_settings {
    char socket[PATH_MAX], backend[PATH_MAX], state_directory[PATH_MAX];
};

struct configured_stream {
    char name[MAX_NAME_BYTES + 1];
    struct stream_spec spec;
    int password_line;
};

struct config {
    struct daemon_settings daemon;
    struct stream_options defaults;
    struct configured_stream *streams;
    int stream_count;
    json_t *names; /* of the streams, as an object's keys */
};

/* `flags` override the file's defaults. With no `path` there are only those. Free it after a failure too. */
int config_load(const char *path, const struct settings *flags, struct config *config, struct error *error);

/* The same from memory, and without reading password files. */
int config_parse(const char *path, const char *text, const struct settings *flags, struct config *config,
                 struct error *error);

bool config_has_stream(const struct config *config, const char *name);

/* The keys of [daemon] that differ, ending with NULL. */
void config_differences(const struct daemon_settings *a, const struct daemon_settings *b,
                        const char *keys[static 4]);

void config_free(struct config *config);
