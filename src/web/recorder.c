#include "web/recorder.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/daemon_json.h"
#include "cli/output/output.h"
#include "wire/json_members.h"
#include "wire/open_events.h"

#include <pthread.h>
#include <sys/queue.h>

/* Events wait with their pictures up to the first of these, and without up to the second. */
enum { MAX_PICTURE_BYTES = 64 * 1024 * 1024, MAX_WAITING = 20000 };
enum { EVENTS_AT_A_TIME = 64, WAIT_MS = 250, RETRY_SECONDS = 1, PRUNE_SECONDS = 60 };

struct unstored_event {
    json_t *json;
    STAILQ_ENTRY(unstored_event) link;
    size_t picture_size;
    uint8_t picture[];
};

struct recorder {
    const char *socket, *directory;
    struct history_limits limits;
    mvec_client *client; /* NULL while the daemon is away */
    bool is_absence_logged;

    struct history *history;
    bool has_ended_old_events; /* those that an earlier run left open */
    STAILQ_HEAD(, unstored_event) waiting;
    size_t count, picture_bytes, lost;
    double next_store;

    pthread_mutex_t lock; /* for changing these */
    struct open_events open_events;
    struct error failure; /* of storing, or empty */
};

struct recorder *recorder_create(const char *socket, const char *directory, struct history_limits limits) {
    struct recorder *self = malloc(sizeof *self);
    if (self) {
        *self = (struct recorder){socket, directory, limits, .lock = PTHREAD_MUTEX_INITIALIZER};
        STAILQ_INIT(&self->waiting);
    }
    return self;
}

/* Consumes the event. An end shows an empty scene, so its picture is not kept. */
static void add(struct recorder *self, json_t *event, const mvec_picture *picture) {
    const size_t size =
        picture && !event_is_end(event) && self->picture_bytes < MAX_PICTURE_BYTES ? picture->size : 0;
    struct unstored_event *added = event && self->count < MAX_WAITING ? malloc(sizeof *added + size) : NULL;
    if (!added) {
        self->lost++;
        json_decref(event);
        return;
    }
    added->json = event;
    added->picture_size = size;
    if (size)
        memcpy(added->picture, picture->data, size);
    STAILQ_INSERT_TAIL(&self->waiting, added, link);
    self->count++;
    self->picture_bytes += size;
}

static void drop(struct recorder *self, size_t count) {
    for (struct unstored_event *event = NULL; count-- && (event = STAILQ_FIRST(&self->waiting));) {
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        self->count--;
        self->picture_bytes -= event->picture_size;
        json_decref(event->json);
        free(event);
    }
}

static int store_some(struct recorder *self, struct error *error) {
    int status = self->history ? 0 : history_open(self->directory, true, &self->history, error);
    if (status < 0)
        return status;
    status = history_begin(self->history, error);
    if (status == 0 && !self->has_ended_old_events)
        status = history_interrupt(self->history, error);
    size_t count = 0;
    for (const struct unstored_event *event = STAILQ_FIRST(&self->waiting);
         status == 0 && event && count < EVENTS_AT_A_TIME; event = STAILQ_NEXT(event, link), count++)
        status = history_add(self->history, event->json, event->picture, event->picture_size, error);
    if ((status = history_commit(self->history, status, self->limits, error)) == 0) {
        self->has_ended_old_events = true;
        drop(self, count);
    }
    return status;
}

/* After a failure the file is opened again, as it may have been moved away. */
static void store(struct recorder *self) {
    struct error error = {""};
    int status = 0;
    do
        status = store_some(self, &error);
    while (status == 0 && self->count);
    if (status < 0) {
        history_close(self->history);
        self->history = NULL;
    }
    if (status < 0 && !*self->failure.text)
        log_error("events cannot be stored, and wait in memory: %s", error.text);
    if (status == 0 && *self->failure.text)
        log_info("events are being stored again");
    if (status == 0 && self->lost) {
        log_error("%zu events were lost, as too many had to wait", self->lost);
        self->lost = 0;
    }
    pthread_mutex_lock(&self->lock);
    text_printable(self->failure.text, sizeof self->failure.text, status < 0 ? error.text : "");
    pthread_mutex_unlock(&self->lock);
    self->next_store = clock_monotonic() + (status < 0 ? RETRY_SECONDS : PRUNE_SECONDS);
}

static void disconnect(struct recorder *self) {
    if (!self->is_absence_logged)
        log_warning("waiting for the daemon: %s", mvec_error());
    self->is_absence_logged = true;
    mvec_close(self->client);
    self->client = NULL;
    clock_sleep_until(clock_monotonic() + WAIT_MS / 1000.0);
}

static void connect_to_daemon(struct recorder *self) {
    if (mvec_connect(self->socket, &self->client) < 0 ||
        daemon_subscribe_with_pictures(self->client, NULL, MVEC_PASSIVE) < 0) {
        disconnect(self);
    } else if (self->is_absence_logged) {
        log_info("connected to the daemon");
        self->is_absence_logged = false;
    }
}

static void receive(struct recorder *self) {
    int status = 1;
    for (int count = 0; status > 0 && count < EVENTS_AT_A_TIME; count++) {
        mvec_message *message = NULL;
        status = mvec_next(self->client, count ? 0 : WAIT_MS, &message);
        if (status > 0 && mvec_message_event(message)) {
            json_t *event = output_parse_event(message);
            pthread_mutex_lock(&self->lock);
            open_events_update(&self->open_events, event);
            pthread_mutex_unlock(&self->lock);
            add(self, event, mvec_message_picture(message));
        }
        mvec_message_free(message);
    }
    if (status < 0 && status != -EINTR)
        disconnect(self);
}

void recorder_run(struct recorder *recorder) {
    if (recorder->client)
        receive(recorder);
    else
        connect_to_daemon(recorder);
    if ((recorder->count && !*recorder->failure.text) || clock_monotonic() >= recorder->next_store)
        store(recorder);
}

void recorder_describe(struct recorder *recorder, json_t *status) {
    json_t *moving = json_object();
    pthread_mutex_lock(&recorder->lock);
    const char *key = NULL;
    const json_t *start = NULL;
    json_object_foreach(recorder->open_events.starts, key, start) {
        const char *stream = member_text_or_empty(start, "stream");
        if (!json_object_get(moving, stream))
            json_object_set_new(moving, stream, json_array());
        json_array_append_new(json_object_get(moving, stream), json_string(member_text(start, "zone")));
    }
    json_object_set_new(status, "history_error",
                        *recorder->failure.text ? json_string(recorder->failure.text) : json_null());
    pthread_mutex_unlock(&recorder->lock);
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(json_object_get(status, "streams"), i, stream) {
        json_t *zones = json_object_get(moving, member_text_or_empty(stream, "name"));
        json_object_set_new(stream, "moving", zones ? json_incref(zones) : json_array());
    }
    json_decref(moving);
}

bool recorder_finish(struct recorder *recorder) {
    if (!recorder)
        return true;
    for (json_t *end = NULL; (end = open_events_interrupt(&recorder->open_events, NULL, clock_unix()));)
        add(recorder, end, NULL);
    if (recorder->count)
        store(recorder);
    const size_t lost = recorder->count + recorder->lost;
    if (lost)
        log_error("%zu events were not stored", lost);
    drop(recorder, recorder->count);
    open_events_clear(&recorder->open_events);
    history_close(recorder->history);
    mvec_close(recorder->client);
    free(recorder);
    return !lost;
}
