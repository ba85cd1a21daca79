#include "daemon/streams/stream_table.h"

#include "base/log.h"
#include "base/stream_name.h"
#include "daemon/descriptors.h"

#include <search.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

int hub_find(const struct hub *hub, const char *name, struct served_stream **served, struct error *error) {
    struct served_stream **found = tfind(name, &hub->by_name, compare_names);
    if (found) {
        *served = *found;
        return 0;
    }
    int status = stream_name_check(name, error);
    return status < 0 ? status : FAIL(error, ENOENT, "there is no stream named '%s'", name);
}

static int place_of(const struct hub *hub, const struct served_stream *served) {
    int place = 0;
    while (hub->streams[place] != served)
        place++;
    return place;
}

static int check_place(const struct hub *hub, const char *name, struct error *error) {
    struct served_stream *namesake = NULL;
    int status = hub_find(hub, name, &namesake, error);
    if (status != -ENOENT)
        return status < 0 ? status : FAIL(error, EEXIST, "there is already a stream named '%s'", name);
    if (hub->stream_count == MAX_STREAMS)
        return FAIL(error, ENOSPC, "the daemon is at its limit of %d streams", MAX_STREAMS);
    return 0;
}

int hub_check_room(const struct hub *hub, const char *name, struct error *error) {
    int status = check_place(hub, name, error);
    if (status == 0 && descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_STREAMS))
        return FAIL(error, EMFILE, "the daemon is out of file descriptors; raise its limit on open files");
    return status;
}

static void subscribe_followers(struct hub *hub, struct served_stream *served) {
    struct client *client = NULL;
    LIST_FOREACH(client, &hub->clients, link)
        if (client->follows_all)
            served_stream_subscribe(served, &client->subscriber, client->terms_for_all);
}

static void tell_sink(struct hub *hub, const struct served_stream *served) {
    if (hub->sink)
        hub->sink->opening(hub->sink, served_stream_name(served), served_stream_epoch(served));
}

int hub_add(struct hub *hub, const struct served_stream_config *config, struct error *error) {
    struct served_stream *served = NULL;
    int status = check_place(hub, config->name, error);
    if (status == 0)
        status = served_stream_open(hub->loop, &hub->engines, hub->sink, config, &served, error);
    if (status < 0)
        return status;
    if (!tsearch(served, &hub->by_name, compare_names)) {
        served_stream_close(served);
        return FAIL_NO_MEMORY(error);
    }
    hub->streams[hub->stream_count++] = served;
    subscribe_followers(hub, served);
    tell_sink(hub, served);
    return 0;
}

int hub_replace(struct hub *hub, const struct served_stream_config *config, struct error *error) {
    struct served_stream *old = NULL;
    struct served_stream *served = NULL;
    int status = hub_find(hub, config->name, &old, error);
    if (status == 0)
        status = served_stream_open(hub->loop, &hub->engines, hub->sink, config, &served, error);
    if (status < 0)
        return status;
    served_stream_cancel(old);
    bool handed_over = served_stream_hand_over(old, served);
    *(struct served_stream **)tfind(old, &hub->by_name, compare_names) = served;
    hub->streams[place_of(hub, old)] = served;
    served_stream_close(old);
    tell_sink(hub, served);
    if (!handed_over)
        subscribe_followers(hub, served);
    log_about(config->name, LOG_LEVEL_INFO, "started again");
    return 0;
}

enum origin hub_origin(const struct hub *hub, const char *name) {
    struct served_stream *served = NULL;
    struct error unused;
    return hub_find(hub, name, &served, &unused) < 0 ? ORIGIN_NONE : served_stream_origin(served);
}

static void remove_at(struct hub *hub, int place) {
    tdelete(hub->streams[place], &hub->by_name, compare_names);
    served_stream_close(hub->streams[place]);
    hub->stream_count--;
    for (int i = place; i < hub->stream_count; i++)
        hub->streams[i] = hub->streams[i + 1];
}

int hub_remove(struct hub *hub, const char *name, struct error *error) {
    struct served_stream *served = NULL;
    int status = hub_find(hub, name, &served, error);
    if (status < 0)
        return status;
    /* One of the fleet's may only have moved. */
    const bool of_fleet = served_stream_origin(served) == ORIGIN_FLEET;
    if (hub->sink && !of_fleet)
        hub->sink->removal(hub->sink, name, served_stream_epoch(served));
    remove_at(hub, place_of(hub, served));
    log_about(name, LOG_LEVEL_INFO, "%s", of_fleet ? "no longer this daemon's" : "removed");
    return 0;
}

void hub_remove_all(struct hub *hub) {
    while (hub->stream_count)
        remove_at(hub, hub->stream_count - 1);
}
