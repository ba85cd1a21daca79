#include "daemon/hub.h"

#include "base/log.h"
#include "base/text.h"
#include "video/url.h"

#include <string.h>

int hub_check_name(const char *name, struct error *error) {
    char printable[MAX_NAME_BYTES + 1];
    text_printable(printable, sizeof printable, name);
    if (!*name || strcmp(printable, name) != 0 || strpbrk(name, "/="))
        return FAIL(error, EINVAL,
                    "a stream's name is 1 to %d bytes of UTF-8, with no '/', '=' or control character",
                    MAX_NAME_BYTES);
    return 0;
}

/* Returns the channel's place, or an error. */
static int locate(const struct hub *hub, const char *name, struct error *error) {
    for (int i = 0; i < hub->channel_count; i++)
        if (!strcmp(channel_name(hub->channels[i]), name))
            return i;
    int status = hub_check_name(name, error);
    return status < 0 ? status : FAIL(error, ENOENT, "there is no stream named '%s'", name);
}

int hub_add(struct hub *hub, const char *name, const char *url, const struct stream_options *options,
            struct error *error) {
    int place = locate(hub, name, error);
    if (place != -ENOENT)
        return place < 0 ? place : FAIL(error, EEXIST, "there is already a stream named '%s'", name);
    if (!*url || strlen(url) >= URL_MAX_BYTES)
        return FAIL(error, EINVAL, "%s: a URL is 1 to %d bytes", name, URL_MAX_BYTES - 1);
    if (hub->channel_count == MAX_STREAMS)
        return FAIL(error, ENOSPC, "%s: the daemon is at its limit of %d streams", name, MAX_STREAMS);
    struct channel *channel = NULL;
    int status = channel_open(hub->loop, hub->engine, name, url, options, &channel, error);
    if (status < 0)
        return status;
    hub->channels[hub->channel_count++] = channel;
    struct client *client = NULL;
    LIST_FOREACH(client, &hub->clients, link)
        if (client->follows_all)
            channel_subscribe(channel, &client->subscriber, client->delivery_for_all);
    return 0;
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
