/* Works out which streams should run, from the command line, the config file and clients' requests, and makes
 * the stream table match. It reads and writes files, so once the loop runs, its calls belong to the jobs of
 * its queue. They fail with -ECANCELED if the daemon is stopping. */
#pragma once

#include "daemon/config/config_file.h"
#include "daemon/streams/added_streams.h"
#include "daemon/streams/fleet_member.h"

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
    struct job_queue *queue;
    struct stream_table *streams;
    struct fleet_member *member; /* NULL outside a fleet */
    const struct launch *launch;
    struct daemon_settings daemon; /* both as at the start */
    struct fleet_settings fleet;
    struct stream_options defaults;
    struct added_streams added;
    bool config_blank;
    atomic_bool reload_failed; /* any thread may read it */
};

/* Reads the config, and checks the command line's streams with it. Free the config after a failure too. */
int reconciler_load_config(const struct launch *launch, struct config *config, struct error *error);

/* Close it after a failure too. */
int reconciler_open(struct reconciler *reconciler, struct job_queue *queue, struct stream_table *streams,
                    const struct launch *launch, const char *state_directory, struct error *error);

/* A stream that cannot start is logged, and harms no other. */
int reconciler_start(struct reconciler *reconciler, const struct config *config, struct error *error);

/* Applies the difference, and logs it. Returns the result of `reload`, or NULL having changed nothing. */
json_t *reconciler_reload(struct reconciler *reconciler, struct error *error);

void reconciler_close(struct reconciler *reconciler);
