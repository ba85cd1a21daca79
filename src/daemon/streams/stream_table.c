#include "daemon/streams/stream_table.h"

#include "base/log.h"
#include "base/stream_name.h"
#include "daemon/descriptors.h"
#include "worker/pool.h"

#include <libavutil/cpu.h>
#include <search.h>
#include <stdlib.h>

struct stream_table {
    struct stream_host host;
    struct served_stream *streams[MAX_STREAMS];
    int stream_count;
    void *by_name; /* the same, as a tree for tsearch() */
    LIST_HEAD(, wildcard_subscription) wildcards;
};

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

struct stream_table *stream_table_create(struct wakeup_queue *wakeups, const struct engine_set *engines,
                                         int streams_per_worker) {
    struct stream_table *self = calloc(1, sizeof *self);
    struct worker_pool *workers = self ? worker_pool_create(streams_per_worker) : NULL;
    if (!workers) {
        free(self);
        return NULL;
    }
    /* The waits are counted from 0.16 ms, so that 5 ms is a bound. */
    self->host =
        (struct stream_host){.loop = wakeups->async.loop,
                             .wakeups = wakeups,
                             .engines = engines,
                             .workers = workers,
                             .cores = av_cpu_count(),
                             .loop_waits = {.first_bound = 0.005 / 32, .bounds = HISTOGRAM_MAX_BOUNDS}};
    return self;
}

const struct histogram *stream_table_loop_waits(const struct stream_table *table) {
    return &table->host.loop_waits;
}

void stream_table_set_sink(struct stream_table *table, struct fleet_sink *sink) {
    table->host.sink = sink;
}

int stream_table_count(const struct stream_table *table) {
    return table->stream_count;
}

struct served_stream *stream_table_at(const struct stream_table *table, int place) {
    return table->streams[place];
}

int stream_table_find(const struct stream_table *table, const char *name, struct served_stream **served,
                      struct error *error) {
    struct served_stream **found = tfind(name, &table->by_name, compare_names);
    if (found) {
        *served = *found;
        return 0;
    }
    int status = stream_name_check(name, error);
    return status < 0 ? status : FAIL(error, ENOENT, "there is no stream named '%s'", name);
}

static int place_of(const struct stream_table *table, const struct served_stream *served) {
    int place = 0;
    while (table->streams[place] != served)
        place++;
    return place;
}

static int check_place(const struct stream_table *table, const char *name, struct error *error) {
    struct served_stream *namesake = NULL;
    int status = stream_table_find(table, name, &namesake, error);
    if (status != -ENOENT)
        return status < 0 ? status : FAIL(error, EEXIST, "there is already a stream named '%s'", name);
    if (table->stream_count == MAX_STREAMS)
        return FAIL(error, ENOSPC, "the daemon is at its limit of %d streams", MAX_STREAMS);
    return 0;
}

int stream_table_check_room(const struct stream_table *table, const char *name, struct error *error) {
    int status = check_place(table, name, error);
    if (status == 0 && descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_STREAMS))
        return FAIL(error, EMFILE, "the daemon is out of file descriptors; raise its limit on open files");
    return status;
}

static void subscribe_wildcards(struct stream_table *table, struct served_stream *served) {
    const struct wildcard_subscription *wildcard = NULL;
    if (served_stream_origin(served) == ORIGIN_TEMPORARY)
        return;
    LIST_FOREACH(wildcard, &table->wildcards, link)
        served_stream_subscribe(served, wildcard->subscriber, wildcard->terms);
}

static void tell_sink(struct stream_table *table, const struct served_stream *served) {
    if (table->host.sink && served_stream_origin(served) != ORIGIN_TEMPORARY)
        table->host.sink->opening(table->host.sink, served_stream_name(served), served_stream_epoch(served));
}

int stream_table_add(struct stream_table *table, const struct served_stream_config *config,
                     struct error *error) {
    struct served_stream *served = NULL;
    int status = check_place(table, config->name, error);
    if (status == 0)
        status = served_stream_open(&table->host, config, &served, error);
    if (status < 0)
        return status;
    if (!tsearch(served, &table->by_name, compare_names)) {
        served_stream_close(served);
        return FAIL_NO_MEMORY(error);
    }
    table->streams[table->stream_count++] = served;
    subscribe_wildcards(table, served);
    tell_sink(table, served);
    return 0;
}

int stream_table_replace(struct stream_table *table, const struct served_stream_config *config,
                         struct error *error) {
    struct served_stream *old = NULL;
    struct served_stream *served = NULL;
    int status = stream_table_find(table, config->name, &old, error);
    if (status == 0)
        status = served_stream_open(&table->host, config, &served, error);
    if (status < 0)
        return status;
    served_stream_cancel(old);
    bool handed_over = served_stream_hand_over(old, served);
    *(struct served_stream **)tfind(old, &table->by_name, compare_names) = served;
    table->streams[place_of(table, old)] = served;
    served_stream_close(old);
    tell_sink(table, served);
    if (!handed_over)
        subscribe_wildcards(table, served);
    log_about(config->name, LOG_LEVEL_INFO, "started again");
    return 0;
}

enum origin stream_table_origin(const struct stream_table *table, const char *name) {
    struct served_stream *served = NULL;
    struct error unused;
    return stream_table_find(table, name, &served, &unused) < 0 ? ORIGIN_NONE : served_stream_origin(served);
}

static void remove_at(struct stream_table *table, int place) {
    tdelete(table->streams[place], &table->by_name, compare_names);
    served_stream_close(table->streams[place]);
    table->stream_count--;
    for (int i = place; i < table->stream_count; i++)
        table->streams[i] = table->streams[i + 1];
}

int stream_table_remove(struct stream_table *table, const char *name, struct error *error) {
    struct served_stream *served = NULL;
    int status = stream_table_find(table, name, &served, error);
    if (status < 0)
        return status;
    /* One of the fleet's may only have moved. */
    const bool of_fleet = served_stream_origin(served) == ORIGIN_FLEET;
    if (table->host.sink && !of_fleet && served_stream_origin(served) != ORIGIN_TEMPORARY)
        table->host.sink->removal(table->host.sink, name, served_stream_epoch(served));
    remove_at(table, place_of(table, served));
    log_about(name, LOG_LEVEL_INFO, "%s", of_fleet ? "no longer this daemon's" : "removed");
    log_forget_level(name);
    return 0;
}

void stream_table_remove_abandoned(struct stream_table *table) {
    for (int i = table->stream_count - 1; i >= 0; i--) {
        char name[MAX_NAME_BYTES + 1];
        if (!served_stream_is_abandoned(table->streams[i]))
            continue;
        snprintf(name, sizeof name, "%s", served_stream_name(table->streams[i]));
        stream_table_remove(table, name, &(struct error){0});
    }
}

void stream_table_cancel_all(struct stream_table *table) {
    worker_pool_stop(table->host.workers);
    for (int i = 0; i < table->stream_count; i++)
        served_stream_cancel(table->streams[i]);
}

void stream_table_remove_all(struct stream_table *table) {
    while (table->stream_count)
        remove_at(table, table->stream_count - 1);
}

void stream_table_subscribe_to_new(struct stream_table *table, struct wildcard_subscription *wildcard,
                                   struct subscriber *subscriber, struct terms terms) {
    if (!wildcard->subscriber)
        LIST_INSERT_HEAD(&table->wildcards, wildcard, link);
    wildcard->subscriber = subscriber;
    wildcard->terms = terms;
}

void wildcard_subscription_end(struct wildcard_subscription *wildcard) {
    if (wildcard->subscriber)
        LIST_REMOVE(wildcard, link);
    wildcard->subscriber = NULL;
}

void stream_table_destroy(struct stream_table *table) {
    if (table)
        worker_pool_destroy(table->host.workers);
    free(table);
}
