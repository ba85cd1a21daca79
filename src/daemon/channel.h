/* A stream as the daemon serves it: takes its fields when the subscribers have room, and fans them out.
 * The loop's thread. */
#pragma once

#include "daemon/subscription.h"
#include "pipeline/stream.h"

struct channel;

int channel_open(uv_loop_t *loop, struct engine *engine, const char *name, const char *url,
                 const struct stream_options *options, struct channel **channel, struct error *error);

const char *channel_name(const struct channel *channel);

/* Its entry in the reply to `status`. */
json_t *channel_describe(const struct channel *channel);

/* Subscribing again only changes the delivery. */
void channel_subscribe(struct channel *channel, struct subscriber *subscriber, enum delivery delivery);
void channel_unsubscribe(struct channel *channel, const struct subscriber *subscriber);

/* Ends its subscriptions now. The channel frees itself once its reader has stopped. */
void channel_close(struct channel *channel);
