#include "daemon/streams/picture_queue.h"

#include "daemon/bounds.h"
#include "daemon/streams/picture_fetch.h"
#include "wire/number_json.h"

#include <stdlib.h>

/* Further snapshots wait their turn, so that they leave room for the pictures of events. */
enum { MAX_FETCHED_SNAPSHOTS = MAX_ASKED_PICTURES / 4 };

struct awaited_picture {
    struct picture_queue *queue;
    struct picture_ask ask;
    struct picture_fetch *fetch; /* NULL once the picture has come, or failed to */
    struct fetched_picture picture;
    TAILQ_ENTRY(awaited_picture) link;

    json_t *json; /* the reply to a snapshot, or a list of events */
    uint64_t first_event;
    void (*done)(void *context, struct packet *reply); /* NULL for events */
    void *context;
};

void picture_queue_init(struct picture_queue *queue) {
    TAILQ_INIT(&queue->events);
    TAILQ_INIT(&queue->snapshots);
}

static json_t *describe(const struct awaited_picture *self) {
    const struct picture_facts *facts = &self->picture.report.facts;
    return json_pack("{ss sI sI si si si so}", "format", picture_format_names[self->ask.format], "epoch",
                     (json_int_t)stream_status(self->queue->stream).epoch, "frame", (json_int_t)facts->frame,
                     "width", facts->width, "height", facts->height, "rotation", facts->rotation,
                     "pixel_aspect", wire_rounded(facts->pixel_aspect, 1e4));
}

/* Consumes the JSON. */
static struct packet *with_picture(json_t *json, const char *key, const struct awaited_picture *self) {
    if (json_object_set_new(json, key, describe(self)) == 0)
        return packet_from_picture(json, self->picture.file, self->picture.report.size);
    json_decref(json);
    return NULL;
}

static struct packet *without_picture(json_t *event, const char *cause) {
    json_t *copy = json_copy(event);
    json_object_set_new(copy, "picture_error", json_string(cause));
    return packet_from_json(copy);
}

static void release(struct awaited_picture *self) {
    TAILQ_REMOVE(self->done ? &self->queue->snapshots : &self->queue->events, self, link);
    json_decref(self->json);
    free(self->picture.file);
    free(self);
}

static void send_reply(struct awaited_picture *self) {
    json_t *reply = json_incref(self->json);
    const struct picture_report *report = &self->picture.report;
    if (!report->size)
        json_object_set_new(reply, "error",
                            json_pack("{ss so}", "code", "no_picture", "message",
                                      json_sprintf("there is no picture of '%s': %s",
                                                   self->queue->publisher->stream, report->error.text)));
    self->done(self->context, report->size ? with_picture(reply, "result", self) : packet_from_json(reply));
    release(self);
}

/* A client that is far behind loses pictures, so that it does not lose its events. */
static void send_event(const struct awaited_picture *self, size_t index, struct subscription *subscription,
                       struct packet **shared) {
    if (!subscription->terms.pictures || self->first_event + index < subscription->first_event)
        return;
    json_t *event = json_array_get(self->json, index);
    const struct picture_report *report = &self->picture.report;
    const bool is_behind = connection_held(subscription->subscriber->connection) > PICTURE_BACKLOG_BYTES;
    const char *cause = self->fetch     ? "the subscription was changed"
                        : !report->size ? report->error.text
                        : is_behind     ? "this client has too much that is unread"
                                        : NULL;
    if (!cause && !*shared)
        *shared = with_picture(json_copy(event), "picture", self);
    struct packet *packet = cause ? without_picture(event, cause) : packet_share(*shared);
    subscription_push_event(subscription, packet);
    packet_release(packet);
}

/* To one subscription, or with NULL to all. */
static void send_events(const struct awaited_picture *self, const struct subscription *only) {
    for (size_t i = 0; i < json_array_size(self->json); i++) {
        struct packet *shared = NULL;
        struct subscription *subscription = NULL;
        LIST_FOREACH(subscription, &self->queue->publisher->subscriptions, of_publisher)
            if (!only || subscription == only)
                send_event(self, i, subscription, &shared);
        packet_release(shared);
    }
}

static void send_ready_events(struct picture_queue *queue) {
    for (struct awaited_picture *first = TAILQ_FIRST(&queue->events), *next = NULL; first && !first->fetch;
         first = next) {
        next = TAILQ_NEXT(first, link);
        send_events(first, NULL);
        release(first);
    }
}

static void settle(struct awaited_picture *self) {
    struct picture_queue *queue = self->queue;
    if (self->done)
        send_reply(self);
    else
        send_ready_events(queue);
}

static void end_fetch(struct awaited_picture *self) {
    self->fetch = NULL;
    self->queue->fetching--;
    self->queue->fetching_snapshots -= !!self->done;
    stream_release_picture(self->queue->stream, self->ask.frame);
}

static void start_snapshots(struct picture_queue *queue);

static void on_fetched(void *context) {
    struct awaited_picture *self = context;
    struct picture_queue *queue = self->queue;
    wakeup_send(queue->publisher->wake);
    end_fetch(self);
    settle(self);
    start_snapshots(queue);
}

static void start_fetch(struct awaited_picture *self) {
    struct picture_queue *queue = self->queue;
    struct error *error = &self->picture.report.error;
    const int socket = stream_ask_picture(queue->stream, &self->ask, error);
    if (socket >= 0) {
        queue->fetching++;
        queue->fetching_snapshots += !!self->done;
        if ((self->fetch = picture_fetch_start(queue->loop, socket, &self->picture, on_fetched, self)))
            return;
        error_format(error, "out of memory");
        end_fetch(self);
    }
    settle(self);
}

static void start_snapshots(struct picture_queue *queue) {
    for (struct awaited_picture *each = TAILQ_FIRST(&queue->snapshots), *next = NULL;
         each && queue->fetching_snapshots < MAX_FETCHED_SNAPSHOTS; each = next) {
        next = TAILQ_NEXT(each, link);
        if (!each->fetch)
            start_fetch(each);
    }
}

static void dismiss_for_memory(const struct picture_queue *queue) {
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &queue->publisher->subscriptions, of_publisher)
        if (subscription->terms.pictures)
            subscription_push_event(subscription, NULL);
}

/* The events of one frame share its picture. */
void picture_queue_add_event(struct picture_queue *queue, json_t *event, uint64_t frame) {
    struct awaited_picture *last = TAILQ_LAST(&queue->events, awaited_pictures);
    const bool is_new = !last || last->ask.frame != frame;
    if (is_new && (last = malloc(sizeof *last))) {
        *last = (struct awaited_picture){queue,
                                         {.frame = frame, .is_exact = true},
                                         .json = json_array(),
                                         .first_event = queue->events_added};
        TAILQ_INSERT_TAIL(&queue->events, last, link);
    }
    if (json_array_append_new(last ? last->json : NULL, event) == 0)
        queue->events_added++;
    else
        dismiss_for_memory(queue);
    if (is_new && last)
        start_fetch(last);
}

void picture_queue_add_snapshot(struct picture_queue *queue, const struct picture_ask *ask, json_t *reply,
                                void (*done)(void *context, struct packet *reply), void *context) {
    struct awaited_picture *self = malloc(sizeof *self);
    if (!self) {
        json_decref(reply);
        done(context, NULL);
        return;
    }
    *self = (struct awaited_picture){queue, *ask, .json = reply, .done = done, .context = context};
    if (ask->frame >= stream_status(queue->stream).frames)
        self->ask.frame = NEWEST_FRAME;
    TAILQ_INSERT_TAIL(&queue->snapshots, self, link);
    start_snapshots(queue);
}

void picture_queue_join(const struct picture_queue *queue, struct subscription *subscription) {
    subscription->first_event = queue->events_added;
}

void picture_queue_leave(const struct picture_queue *queue, struct subscription *subscription) {
    const struct awaited_picture *each = NULL;
    TAILQ_FOREACH(each, &queue->events, link)
        send_events(each, subscription);
}

bool picture_queue_is_empty(const struct picture_queue *queue) {
    return !queue->fetching;
}

bool picture_queue_is_busy(const struct picture_queue *queue) {
    return queue->fetching >= MAX_ASKED_PICTURES / 2 && !TAILQ_EMPTY(&queue->events);
}

static void give_up(struct awaited_picture *self) {
    static const char cause[] = "the stream was stopped";
    if (self->fetch) {
        picture_fetch_cancel(self->fetch, cause);
        end_fetch(self);
    } else if (self->done) {
        error_format(&self->picture.report.error, "%s", cause);
    }
}

void picture_queue_flush(struct picture_queue *queue) {
    struct awaited_picture *each = NULL;
    TAILQ_FOREACH(each, &queue->events, link)
        give_up(each);
    send_ready_events(queue);
    for (struct awaited_picture *next = TAILQ_FIRST(&queue->snapshots); (each = next);) {
        next = TAILQ_NEXT(each, link);
        give_up(each);
        send_reply(each);
    }
}
