/* The daemon's streams by name, and its clients. The loop's thread. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/streams/served_stream.h"

struct client {
    struct subscriber subscriber;
    struct hub *hub;
    struct client_contexts *contexts; /* NULL until it opens a context */
    LIST_ENTRY(client) link;
    uint64_t connected_at; /* the loop's clock */
    bool admitted, greeted, may_manage;
    bool follows_all; /* streams that are added later too */
    struct terms terms_for_all;
};

struct context_usage {
    int contexts;
    int64_t bytes;
};

struct hub {
    uv_loop_t *loop;
    struct engine_set engines;
    struct reconciler *reconciler;
    struct fleet_member *member; /* both NULL outside a fleet */
    struct fleet_sink *sink;
    struct served_stream *streams[MAX_STREAMS]; /* in the order they were added */
    int stream_count;
    void *by_name; /* the same, as a tree for tsearch() */
    LIST_HEAD(, client) clients;
    int client_count; /* of those admitted, so that a burst of refused ones takes nobody's place */
    struct context_usage context_usage;
    bool stopping;
};

static inline const struct backend_info *hub_backend(const struct hub *hub, int engine) {
    return backend_info(engine_backend(hub->engines.engines[engine]));
}

/* Fails with -EINVAL for a bad name, -EEXIST, -ENOSPC at the limit, or -EMFILE. */
int hub_check_room(const struct hub *hub, const char *name, struct error *error);

/* Fails as that does, but for -EMFILE, or for want of resources. */
int hub_add(struct hub *hub, const struct served_stream_config *config, struct error *error);

/* Starts the stream of that name again, with its subscribers. The old one stays if this fails. */
int hub_replace(struct hub *hub, const struct served_stream_config *config, struct error *error);

enum origin hub_origin(const struct hub *hub, const char *name);

/* Both fail with -EINVAL or -ENOENT. */
int hub_find(const struct hub *hub, const char *name, struct served_stream **served, struct error *error);
int hub_remove(struct hub *hub, const char *name, struct error *error);

void hub_remove_all(struct hub *hub);
