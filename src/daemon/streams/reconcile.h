/* Which streams should run, from the command line, the config file and clients, and keeping the hub to that.
 * The loop's thread. */
#pragma once

#include "daemon/config/config_file.h"
#include "daemon/streams/added_streams.h"
#include "daemon/streams/stream_table.h"

struct named_url {
    const char *name, *url;
};

/* What the daemon was started with. It must outlast the reconciler. */
struct launch {
    const char *config_path; /* or NULL */
    const struct settings *flags;
    const struct named_url *streams;
    int stream_count;
    bool lacks_credentials; /* it only checks the config, outside the service that gets them */
};

struct reconciler {
    struct hub *hub;
    const struct launch *launch;
    struct daemon_settings daemon; /* both as at the start */
    struct fleet_settings fleet;
    struct stream_options defaults;
    struct added_streams added;
    bool config_blank;
    bool reload_failed;
};

/* Reads the config, and checks the command line's streams with it. Free the config after a failure too. */
int reconciler_load_config(const struct launch *launch, struct config *config, struct error *error);

/* Close it after a failure too. */
int reconciler_open(struct reconciler *reconciler, struct hub *hub, const struct launch *launch,
                    const char *state_directory, struct error *error);

/* A stream that cannot start is logged, and harms no other. */
void reconciler_start(struct reconciler *reconciler, const struct config *config);

/* From an object with a "url", and any "options" to lay over the defaults. It has the URL after a failure
 * too. */
int reconciler_make_spec(const struct reconciler *reconciler, json_t *entry, struct stream_spec *spec,
                         struct error *error);

/* `options` is an object, or NULL. Fails with -ENOENT for an unknown option, or as hub_check_room() does. */
int reconciler_add(struct reconciler *reconciler, const char *name, const char *url, json_t *options,
                   struct error *error);
int reconciler_remove(struct reconciler *reconciler, const char *name, struct error *error);

/* Applies the difference, and logs it. Returns the result of `reload`, or NULL having changed nothing. */
json_t *reconciler_reload(struct reconciler *reconciler, struct error *error);

void reconciler_close(struct reconciler *reconciler);
