#include "daemon/hub.h"

#include "base/log.h"
#include "base/stream_name.h"
#include "daemon/descriptors.h"

#include <search.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

int hub_find(const struct hub *hub, const char *name, struct channel **channel, struct error *error) {
    struct channel **found = tfind(name, &hub->by_name, compare_names);
    if (found) {
        *channel = *found;
        return 0;
    }
    int status = stream_name_check(name, error);
    return status < 0 ? status : FAIL(error, ENOENT, "there is no stream named '%s'", name);
}

static int place_of(const struct hub *hub, const struct channel *channel) {
    int place = 0;
    while (hub->channels[place] != channel)
        place++;
    return place;
}

static int check_place(const struct hub *hub, const char *name, struct error *error) {
    struct channel *namesake = NULL;
    int status = hub_find(hub, name, &namesake, error);
    if (status != -ENOENT)
        return status < 0 ? status : FAIL(error, EEXIST, "there is already a stream named '%s'", name);
    if (hub->channel_count == MAX_STREAMS)
        return FAIL(error, ENOSPC, "the daemon is at its limit of %d streams", MAX_STREAMS);
    return 0;
}

int hub_check_room(const struct hub *hub, const char *name, struct error *error) {
    int status = check_place(hub, name, error);
    if (status == 0 && descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_STREAMS))
        return FAIL(error, EMFILE, "the daemon is out of file descriptors; raise its limit on open files");
    return status;
}

static void subscribe_followers(struct hub *hub, struct channel *channel) {
    struct client *client = NULL;
    LIST_FOREACH(client, &hub->clients, link)
        if (client->follows_all)
            channel_subscribe(channel, &client->subscriber, client->terms_for_all);
}

static void tell_tap(struct hub *hub, const struct channel *channel) {
    if (hub->tap)
        hub->tap->opening(hub->tap, channel_name(channel), channel_epoch(channel));
}

int hub_add(struct hub *hub, const struct channel_config *config, struct error *error) {
    struct channel *channel = NULL;
    int status = check_place(hub, config->name, error);
    if (status == 0)
        status = channel_open(hub->loop, &hub->engines, hub->tap, config, &channel, error);
    if (status < 0)
        return status;
    if (!tsearch(channel, &hub->by_name, compare_names)) {
        channel_close(channel);
        return FAIL_NO_MEMORY(error);
    }
    hub->channels[hub->channel_count++] = channel;
    subscribe_followers(hub, channel);
    tell_tap(hub, channel);
    return 0;
}

int hub_replace(struct hub *hub, const struct channel_config *config, struct error *error) {
    struct channel *old = NULL;
    struct channel *channel = NULL;
    int status = hub_find(hub, config->name, &old, error);
    if (status == 0)
        status = channel_open(hub->loop, &hub->engines, hub->tap, config, &channel, error);
    if (status < 0)
        return status;
    channel_cancel(old);
    bool handed_over = channel_hand_over(old, channel);
    *(struct channel **)tfind(old, &hub->by_name, compare_names) = channel;
    hub->channels[place_of(hub, old)] = channel;
    channel_close(old);
    tell_tap(hub, channel);
    if (!handed_over)
        subscribe_followers(hub, channel);
    log_about(config->name, LOG_LEVEL_INFO, "started again");
    return 0;
}

enum origin hub_origin(const struct hub *hub, const char *name) {
    struct channel *channel = NULL;
    struct error unused;
    return hub_find(hub, name, &channel, &unused) < 0 ? ORIGIN_NONE : channel_origin(channel);
}

static void remove_at(struct hub *hub, int place) {
    tdelete(hub->channels[place], &hub->by_name, compare_names);
    channel_close(hub->channels[place]);
    hub->channel_count--;
    for (int i = place; i < hub->channel_count; i++)
        hub->channels[i] = hub->channels[i + 1];
}

int hub_remove(struct hub *hub, const char *name, struct error *error) {
    struct channel *channel = NULL;
    int status = hub_find(hub, name, &channel, error);
    if (status < 0)
        return status;
    /* One of the fleet's may only have moved. */
    const bool of_fleet = channel_origin(channel) == ORIGIN_FLEET;
    if (hub->tap && !of_fleet)
        hub->tap->removal(hub->tap, name, channel_epoch(channel));
    remove_at(hub, place_of(hub, channel));
    log_about(name, LOG_LEVEL_INFO, "%s", of_fleet ? "no longer this daemon's" : "removed");
    return 0;
}

void hub_remove_all(struct hub *hub) {
    while (hub->channel_count)
        remove_at(hub, hub->channel_count - 1);
}
