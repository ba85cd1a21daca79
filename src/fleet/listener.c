#include "fleet/listener.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/camera_records.h"
#include "fleet/client.h"

enum { TURN_MS = 100, ASKING_SECONDS = 1, CHECKING_SECONDS = 5 };

static int take_event(struct follower *follower, natsMsg *message, uint64_t sequence, double time) {
    (void)sequence;
    struct listener *self = (struct listener *)follower;
    char name[MAX_NAME_BYTES + 1];
    json_t *event = store_value_of(message);
    if (json_is_object(event) && time > self->replayed_until &&
        subject_name(natsMsg_GetSubject(message), name))
        watched_take_event(&self->watched, name, event);
    json_decref(event);
    return 0;
}

static int subscribe_to(struct listener *self, const char *kind, struct error *error) {
    const struct fleet_settings *settings = self->config.settings;
    char wildcard[16];
    snprintf(wildcard, sizeof wildcard, "%s.*", kind);
    if (!self->config.names)
        return mailbox_subscribe(&self->mailbox, &self->link, subject_of(settings, wildcard, NULL).text,
                                 error);
    int status = 0;
    for (const char *const *name = self->config.names; status == 0 && *name; name++)
        status =
            mailbox_subscribe(&self->mailbox, &self->link, subject_of(settings, kind, *name).text, error);
    return status;
}

static int subscribe(struct listener *self, struct error *error) {
    mailbox_unsubscribe_all(&self->mailbox);
    int status = subscribe_to(self, "ends", error);
    if (status == 0 && !self->config.events)
        status = subscribe_to(self, "fields", error);
    if (status < 0)
        mailbox_unsubscribe_all(&self->mailbox);
    return status;
}

static int ask(const struct listener *self, struct error *error) {
    const char *wish = self->config.events ? "events" : "fields";
    const char *const *name = self->config.names ? self->config.names : (const char *const[]){NULL, NULL};
    natsStatus status = NATS_OK;
    do
        status = natsConnection_PublishString(self->link.nats,
                                              subject_of(self->config.settings, "ask", *name).text, wish);
    while (!status && *++name);
    return status ? link_result(&self->link, status, 0, "watch", error)
                  : link_flush(&self->link, "watch", error);
}

/* A failure is told by the stream's end, but these would only be silent. */
static void warn_of_obstacle(const struct listener *self, const json_t *stream) {
    const char *name = json_string_value(json_object_get(stream, "name"));
    const char *cause = json_string_value(json_object_get(stream, "error"));
    const char *state = json_string_value(json_object_get(stream, "state"));
    for (const char *const *asked = self->config.names; cause && asked && *asked; asked++)
        if (!strcmp(*asked, name) && (!state || strcmp(state, "failed") != 0))
            log_warning("%s: %s", name, cause);
}

static int start_streams(struct listener *self, const json_t *status, struct error *error) {
    json_t *epochs = json_object();
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(json_object_get(status, "streams"), i, stream) {
        json_object_set(epochs, json_string_value(json_object_get(stream, "name")),
                        json_object_get(stream, "epoch"));
        warn_of_obstacle(self, stream);
    }
    int result = 0;
    for (const char *const *name = self->config.names; result == 0 && name && *name; name++)
        if ((result = stream_name_check(*name, error)) == 0 && !json_object_get(epochs, *name))
            result = FAIL(error, ENOENT, "there is no stream named '%s'", *name);
    for (const char *const *name = self->config.names; result == 0 && name && *name; name++)
        watched_start(&self->watched, *name, (uint64_t)json_integer_value(json_object_get(epochs, *name)));
    for (void *at = self->config.names ? NULL : json_object_iter(epochs); at;
         at = json_object_iter_next(epochs, at))
        watched_start(&self->watched, json_object_iter_key(at),
                      (uint64_t)json_integer_value(json_object_iter_value(at)));
    json_decref(epochs);
    json_t *ongoing = result == 0 && self->config.events ? self->survey.ongoing : NULL;
    for (void *at = json_object_iter(ongoing); at; at = json_object_iter_next(ongoing, at)) {
        json_t *start = json_object_iter_value(at);
        json_object_set_new(start, "replayed", json_true());
        if (json_is_string(json_object_get(start, "stream")))
            watched_take_event(&self->watched, json_string_value(json_object_get(start, "stream")), start);
    }
    return result;
}

/* The first daemon makes the events' stream. */
static int skip_old_events(void *follower, struct error *error) {
    int status = follower_skip(follower, error);
    return status == -ENOENT ? 0 : status;
}

static void note_cameras(struct listener *self) {
    const struct mirror *mirror = &self->survey.cameras;
    json_decref(self->cameras);
    self->cameras = json_object();
    for (void *at = json_object_iter(mirror->entries); at; at = json_object_iter_next(mirror->entries, at)) {
        char name[MAX_NAME_BYTES + 1];
        if (mirror_get(mirror, json_object_iter_key(at)).value &&
            subject_name_in_key(json_object_iter_key(at), CAMERA_KIND, name))
            json_object_set_new(self->cameras, name, json_null());
    }
    self->comings_and_goings = mirror->comings_and_goings;
}

int listener_open(struct listener *listener, const struct listener_config *config, struct error *error) {
    *listener =
        (struct listener){.events = {.link = &listener->link, .store = STORE_EVENTS, .take = take_event},
                          .config = *config,
                          .watched = {config->deliver, config->context, !config->names, NULL}};
    mailbox_open(&listener->mailbox);
    survey_open(&listener->survey, &listener->link);
    json_t *fleet = NULL;
    int status = fleet_client_open(&listener->link, config->settings, error);
    if (status == 0 && config->events)
        status = fleet_client_persist(&listener->link, skip_old_events, &listener->events, error);
    if (status == 0)
        status = subscribe(listener, error); /* first, so that no removal is missed */
    if (status == 0)
        status = survey_take(&listener->survey, &fleet, error);
    if (status == 0)
        status = start_streams(listener, fleet, error);
    note_cameras(listener);
    json_decref(fleet);
    return status;
}

static int catch_up_with_events(struct listener *self, struct error *error) {
    int status = self->config.events ? follower_catch_up(&self->events, error) : 0;
    if (status == -ESTALE || status == -ENOENT) {
        self->replayed_until = self->events.time;
        follower_rewind(&self->events);
    }
    return status == -ENOENT ? 0 : status;
}

/* Seldom unless something has changed, as this can hold up the fields while NATS has no leader. */
static int end_removed(struct listener *self, struct error *error) {
    struct mirror *mirror = &self->survey.cameras;
    follower_poll(&mirror->follower, 0);
    if (mirror->comings_and_goings == self->comings_and_goings &&
        clock_monotonic() - self->checked_at < CHECKING_SECONDS)
        return 0;
    int status = mirror_sync(mirror, error);
    self->checked_at = clock_monotonic();
    if (status < 0 || mirror->comings_and_goings == self->comings_and_goings)
        return status;
    for (void *at = json_object_iter(self->cameras); at; at = json_object_iter_next(self->cameras, at)) {
        const char *name = json_object_iter_key(at);
        if (mirror_get(mirror, subject_key(CAMERA_KIND, name).text).value)
            continue;
        json_t *notice =
            json_pack("{ss ss ss sn}", "notice", "end", "stream", name, "state", "removed", "error");
        watched_take_end(&self->watched, name, notice, false);
        json_decref(notice);
    }
    note_cameras(self);
    return 0;
}

static int keep_in_touch(struct listener *self, struct error *error) {
    int status = link_ensure(&self->link, error);
    if (status > 0 || (status == 0 && !self->mailbox.subscription_count))
        status = subscribe(self, error);
    if (status == 0)
        status = ask(self, error);
    if (status == 0)
        status = catch_up_with_events(self, error);
    if (status == 0)
        status = end_removed(self, error);
    if (status == -EACCES)
        return status;
    if (status < 0 && !self->is_away)
        log_warning("%s; still trying", error->text);
    self->is_away = status < 0;
    self->asked_at = clock_monotonic();
    return 0;
}

/* An end that must wait for its events is passed over, as it comes again. A removal does not. */
static void take_end(struct listener *self, const char *name, natsMsg *message) {
    json_t *notice = store_value_of(message);
    struct error unused;
    if (watched_would_end(&self->watched, name, notice) &&
        (catch_up_with_events(self, &unused) == 0 || !json_object_get(notice, "fields")))
        watched_take_end(&self->watched, name, notice, !self->config.events);
    json_decref(notice);
}

int listener_turn(struct listener *listener, struct error *error) {
    if (clock_monotonic() - listener->asked_at >= ASKING_SECONDS && keep_in_touch(listener, error) < 0)
        return -EACCES;
    natsMsg *message = mailbox_take(&listener->mailbox, listener->config.events ? 0 : TURN_MS);
    if (listener->config.events)
        follower_poll(&listener->events, message ? 0 : TURN_MS);
    char name[MAX_NAME_BYTES + 1];
    const char *subject = natsMsg_GetSubject(message);
    if (message && subject_name(subject, name)) {
        if (!strcmp(subject, subject_of(listener->config.settings, "ends", name).text))
            take_end(listener, name, message);
        else
            watched_take_piece(&listener->watched, name, message);
    }
    natsMsg_Destroy(message);
    return 0;
}

void listener_close(struct listener *listener) {
    mailbox_close(&listener->mailbox);
    follower_rewind(&listener->events);
    survey_close(&listener->survey);
    json_decref(listener->cameras);
    fleet_client_close(&listener->link);
    watched_free(&listener->watched);
}
