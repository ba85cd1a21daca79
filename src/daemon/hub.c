#include "daemon/hub.h"

#include "base/log.h"
#include "daemon/descriptors.h"
#include "daemon/stream_name.h"

/* Returns the channel's place, or an error. */
static int locate(const struct hub *hub, const char *name, struct error *error) {
    for (int i = 0; i < hub->channel_count; i++)
        if (!strcmp(channel_name(hub->channels[i]), name))
            return i;
    int status = stream_name_check(name, error);
    return status < 0 ? status : FAIL(error, ENOENT, "there is no stream named '%s'", name);
}

static int check_place(const struct hub *hub, const char *name, struct error *error) {
    int place = locate(hub, name, error);
    if (place != -ENOENT)
        return place < 0 ? place : FAIL(error, EEXIST, "there is already a stream named '%s'", name);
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
            channel_subscribe(channel, &client->subscriber, client->delivery_for_all);
}

int hub_add(struct hub *hub, const struct channel_config *config, struct error *error) {
    struct channel *channel = NULL;
    int status = check_place(hub, config->name, error);
    if (status == 0)
        status = channel_open(hub->loop, &hub->engines, config, &channel, error);
    if (status < 0)
        return status;
    hub->channels[hub->channel_count++] = channel;
    subscribe_followers(hub, channel);
    return 0;
}

int hub_replace(struct hub *hub, const struct channel_config *config, struct error *error) {
    int place = locate(hub, config->name, error);
    struct channel *channel = NULL;
    int status = place < 0 ? place : channel_open(hub->loop, &hub->engines, config, &channel, error);
    if (status < 0)
        return status;
    bool handed_over = channel_hand_over(hub->channels[place], channel);
    channel_close(hub->channels[place]);
    hub->channels[place] = channel;
    if (!handed_over)
        subscribe_followers(hub, channel);
    log_info("%s: started again", config->name);
    return 0;
}

enum origin hub_origin(const struct hub *hub, const char *name) {
    struct error unused;
    int place = locate(hub, name, &unused);
    return place < 0 ? ORIGIN_NONE : channel_origin(hub->channels[place]);
}

int hub_find(const struct hub *hub, const char *name, struct channel **channel, struct error *error) {
    int place = locate(hub, name, error);
    if (place < 0)
        return place;
    *channel = hub->channels[place];
    return 0;
}

int hub_remove(struct hub *hub, const char *name, struct error *error) {
    int place = locate(hub, name, error);
    if (place < 0)
        return place;
    channel_close(hub->channels[place]);
    hub->channel_count--;
    for (int i = place; i < hub->channel_count; i++)
        hub->channels[i] = hub->channels[i + 1];
    log_info("%s: removed", name);
    return 0;
}

void hub_remove_all(struct hub *hub) {
    while (hub->channel_count)
        channel_close(hub->channels[--hub->channel_count]);
}
