/* The daemon's streams by name, and its clients. The loop's thread. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/channel.h"

struct client {
    struct subscriber subscriber;
    struct hub *hub;
    LIST_ENTRY(client) link;
    uint64_t connected_at; /* the loop's clock */
    bool greeted;
    bool follows_all; /* streams that are added later too */
    enum delivery delivery_for_all;
};

struct hub {
    uv_loop_t *loop;
    struct engine *engine;
    struct stream_options defaults;
    struct channel *channels[MAX_STREAMS]; /* in the order they were added */
    int channel_count;
    LIST_HEAD(, client) clients;
    int client_count;
};

/* The message does not quote the name, which may be a misplaced URL with a password in it. */
int hub_check_name(const char *name, struct error *error);

/* Fails with -EINVAL for a bad name or URL, -EEXIST, -ENOSPC at the limit, or for want of resources. */
int hub_add(struct hub *hub, const char *name, const char *url, const struct stream_options *options,
            struct error *error);

/* Both fail with -EINVAL or -ENOENT. */
int hub_find(const struct hub *hub, const char *name, struct channel **channel, struct error *error);
int hub_remove(struct hub *hub, const char *name, struct error *error);

void hub_remove_all(struct hub *hub);
