/* A stream as the daemon serves it: takes its fields when the subscribers have room, and fans them out.
 * The loop's thread. */
#pragma once

#include "daemon/bounds.h"
#include "daemon/socket/subscription.h"
#include "daemon/streams/fleet_sink.h"
#include "pipeline/engine_set.h"
#include "pipeline/streams/stream.h"

struct served_stream;
struct stream_view;

enum origin { ORIGIN_NONE, ORIGIN_COMMAND_LINE, ORIGIN_CONFIG, ORIGIN_ADDED, ORIGIN_FLEET, ORIGIN_TEMPORARY };

enum served_stream_state {
    SERVED_CONNECTING,
    SERVED_WAITING,
    SERVED_RUNNING,
    SERVED_RETRYING,
    SERVED_ENDED,
    SERVED_FAILED,
    SERVED_STATES
};

extern const char *const served_stream_state_names[SERVED_STATES];

/* The counts are of this epoch. */
struct served_stream_stats {
    char name[MAX_NAME_BYTES + 1];
    enum served_stream_state state;
    enum overload overload;
    uint64_t frames, dropped, fields, fields_lost, suspect_fields, motion_events, reconnections, faults,
        subscribers;
    uint64_t bytes, bits_per_second, packets, packets_lost;
    struct histogram latency, search_latency; /* seconds from a frame's arrival, and from the decoder */
    struct line_totals lines;
};

struct served_stream_config {
    const char *name;
    const struct stream_spec *spec;
    enum origin origin;
    const char *refusal; /* if set, the stream only shows as failed, with this cause */
    uint64_t epoch;      /* 0 for a new one */
};

/* What all of a daemon's streams share. */
struct stream_host {
    uv_loop_t *loop;
    struct wakeup_queue *wakeups;
    const struct engine_set *engines;
    struct worker_pool *workers;
    int cores;
    struct fleet_sink *sink;     /* NULL outside a fleet */
    struct histogram loop_waits; /* seconds from a stream's having news until the loop came to it */
};

int served_stream_open(struct stream_host *host, const struct served_stream_config *config,
                       struct served_stream **served, struct error *error);

/* The served stream and its name have one address, so that a name is the key to a tree of served streams. */
const char *served_stream_name(const struct served_stream *served);
enum origin served_stream_origin(const struct served_stream *served);
uint64_t served_stream_epoch(const struct served_stream *served);
const struct stream_spec *served_stream_spec(const struct served_stream *served);

/* Returns false if it must start again to be as wanted. Otherwise it takes the origin and the options, lists
 * those that are new as NAME.KEY in `applied` unless that is NULL, and if it is waiting to retry, tries now.
 */
bool served_stream_update(struct served_stream *served, const struct served_stream_config *wanted,
                          json_t *applied);

/* Moves the subscriptions, unless they have been told of the stream's end. Returns whether it did. */
bool served_stream_hand_over(struct served_stream *served, struct served_stream *heir);

enum overload served_stream_overload(const struct served_stream *served);
enum served_stream_state served_stream_state(const struct served_stream *served);
struct served_stream_stats served_stream_stats(const struct served_stream *served);
void served_stream_view(const struct served_stream *served, struct stream_view *view);

/* The notice of its end, with its epoch and its count of fields; or NULL if it has not ended. */
json_t *served_stream_describe_end(const struct served_stream *served);

/* Whether it is temporary, and its subscribers have left or never came. */
bool served_stream_is_abandoned(const struct served_stream *served);

/* Says that the fleet sink's demand may have changed. */
void served_stream_wake(struct served_stream *served);

/* Subscribing again only changes the terms. One who is new to events is told of those that are under way. */
void served_stream_subscribe(struct served_stream *served, struct subscriber *subscriber, struct terms terms);
void served_stream_unsubscribe(struct served_stream *served, const struct subscriber *subscriber);

/* Fails with -ENODATA, and the reason, if it has no frame to show. */
int served_stream_check_picture(const struct served_stream *served, struct error *error);

/* As picture_queue_add_snapshot(). */
void served_stream_snapshot(struct served_stream *served, const struct picture_ask *ask, json_t *reply,
                            void (*done)(void *context, struct packet *reply), void *context);

/* Stops the stream, and sends the end of each event that is under way. */
void served_stream_cancel(struct served_stream *served);

/* Does that, and ends its subscriptions now. The served stream frees itself once its reader has stopped. */
void served_stream_close(struct served_stream *served);
