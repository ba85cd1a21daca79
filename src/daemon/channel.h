/* A stream as the daemon serves it: takes its fields when the subscribers have room, and fans them out.
 * The loop's thread. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/subscription.h"
#include "daemon/tap.h"
#include "pipeline/engine_set.h"
#include "pipeline/stream.h"

struct channel;

enum origin { ORIGIN_NONE, ORIGIN_COMMAND_LINE, ORIGIN_CONFIG, ORIGIN_ADDED, ORIGIN_FLEET };

enum channel_state {
    CHANNEL_CONNECTING,
    CHANNEL_WAITING,
    CHANNEL_RUNNING,
    CHANNEL_RETRYING,
    CHANNEL_ENDED,
    CHANNEL_FAILED,
    CHANNEL_STATES
};

extern const char *const channel_state_names[CHANNEL_STATES];

/* The counts are of this epoch. */
struct channel_vitals {
    char name[MAX_NAME_BYTES + 1];
    enum channel_state state;
    uint64_t frames, dropped, fields, suspect_fields, motion_events, reconnections, subscribers;
    struct histogram latency, search_latency; /* seconds from a frame's arrival, and from the decoder */
};

struct channel_config {
    const char *name;
    const struct stream_spec *spec;
    enum origin origin;
    const char *refusal; /* if set, the stream only shows as failed, with this cause */
    uint64_t epoch;      /* 0 for a new one */
};

/* `tap` may be NULL. */
int channel_open(uv_loop_t *loop, const struct engine_set *engines, struct tap *tap,
                 const struct channel_config *config, struct channel **channel, struct error *error);

/* The channel and its name have one address, so that a name is the key to a tree of channels. */
const char *channel_name(const struct channel *channel);
enum origin channel_origin(const struct channel *channel);
uint64_t channel_epoch(const struct channel *channel);

/* Returns false if it must start again to be as wanted. Otherwise it takes the origin, and if it is waiting
 * to retry, tries now. */
bool channel_keep(struct channel *channel, const struct channel_config *wanted);

/* Moves the subscriptions, unless they have been told of the stream's end. Returns whether it did. */
bool channel_hand_over(struct channel *channel, struct channel *heir);

enum channel_state channel_state(const struct channel *channel);
struct channel_vitals channel_vitals(const struct channel *channel);

/* Its entry in the reply to `status`. */
json_t *channel_describe(const struct channel *channel, bool with_options);

/* The notice of its end, with its epoch and its count of fields; or NULL if it has not ended. */
json_t *channel_describe_end(const struct channel *channel);

/* Says that the tap's demand may have changed. */
void channel_wake(struct channel *channel);

/* Subscribing again only changes the terms. One who is new to events is told of those that are under way. */
void channel_subscribe(struct channel *channel, struct subscriber *subscriber, struct terms terms);
void channel_unsubscribe(struct channel *channel, const struct subscriber *subscriber);

/* Stops the stream, and sends the end of each event that is under way. */
void channel_cancel(struct channel *channel);

/* Does that, and ends its subscriptions now. The channel frees itself once its reader has stopped. */
void channel_close(struct channel *channel);
