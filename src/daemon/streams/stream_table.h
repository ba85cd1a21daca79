/* The daemon's streams, by name and in the order in which they were added. The loop's thread. */
#pragma once

#include "daemon/streams/served_stream.h"

struct stream_table;

/* A subscription to every stream, including those that are added later. It starts zeroed. */
struct wildcard_subscription {
    LIST_ENTRY(wildcard_subscription) link;
    struct subscriber *subscriber; /* NULL while it is not in force */
    struct terms terms;
};

/* What a reload has done, as lists of names. Any of them may be NULL. */
struct stream_changes {
    json_t *added, *changed, *removed;
    json_t *applied; /* of settings that needed no restart */
};

/* Returns NULL if memory is short. */
struct stream_table *stream_table_create(struct wakeup_queue *wakeups, const struct engine_set *engines,
                                         int streams_per_worker);

/* Call it before any stream is added. */
void stream_table_set_sink(struct stream_table *table, struct fleet_sink *sink);

const struct histogram *stream_table_loop_waits(const struct stream_table *table);

int stream_table_count(const struct stream_table *table);
struct served_stream *stream_table_at(const struct stream_table *table, int place);

/* Fails with -EINVAL for a bad name, -EEXIST, -ENOSPC at the limit, or -EMFILE. */
int stream_table_check_room(const struct stream_table *table, const char *name, struct error *error);

/* Fails as that does, but for -EMFILE, or for want of resources. */
int stream_table_add(struct stream_table *table, const struct served_stream_config *config,
                     struct error *error);

/* Starts the stream of that name again, with its subscribers. The old one stays if this fails. */
int stream_table_replace(struct stream_table *table, const struct served_stream_config *config,
                         struct error *error);

enum origin stream_table_origin(const struct stream_table *table, const char *name);

/* Both fail with -EINVAL or -ENOENT. */
int stream_table_find(const struct stream_table *table, const char *name, struct served_stream **served,
                      struct error *error);
int stream_table_remove(struct stream_table *table, const char *name, struct error *error);

/* Not while a job is changing the table, as places shift. */
void stream_table_remove_abandoned(struct stream_table *table);

/* For a daemon that is stopping. */
void stream_table_cancel_all(struct stream_table *table);
void stream_table_remove_all(struct stream_table *table);

/* Subscribes to each stream that is added from now on. */
void stream_table_subscribe_to_new(struct stream_table *table, struct wildcard_subscription *wildcard,
                                   struct subscriber *subscriber, struct terms terms);
void wildcard_subscription_end(struct wildcard_subscription *wildcard);

/* Once it is empty. It may be NULL. */
void stream_table_destroy(struct stream_table *table);
