#include "daemon/roster.h"

#include "base/log.h"
#include "base/masking.h"
#include "daemon/membership.h"
#include "daemon/options_json.h"

#include <string.h>

/* Lists of names. */
struct changes {
    json_t *added, *changed, *removed;
};

static int make_spec(struct stream_spec *spec, const char *url, const struct stream_options *options,
                     struct error *error) {
    int status = stream_spec_make(spec, url, options, error);
    return status < 0 ? status : stream_spec_read_password(spec, error);
}

int roster_make_spec(const struct roster *roster, json_t *entry, struct stream_spec *spec,
                     struct error *error) {
    const char *url = json_string_value(json_object_get(entry, "url"));
    struct stream_options options = roster->defaults;
    int status = options_from_json(&options, json_object_get(entry, "options"), error);
    struct error unused;
    int made = make_spec(spec, url, &options, status < 0 ? &unused : error);
    return status < 0 ? status : made;
}

int roster_load_config(const struct launch *launch, struct config *config, struct error *error) {
    int status = config_load(launch->config_path, launch->flags, config, error);
    if (status == 0)
        status = config_read_passwords(config, launch->config_path, launch->lacks_credentials, error);
    for (int i = 0; status == 0 && i < launch->stream_count; i++) {
        const struct named_url *stream = &launch->streams[i];
        struct stream_spec spec;
        if (config_has_stream(config, stream->name))
            return FAIL(error, EINVAL, "%s: stream '%s' is on the command line too", launch->config_path,
                        stream->name);
        bool skip_password = launch->lacks_credentials && *config->defaults.input.password_credential;
        if ((skip_password ? stream_spec_make : make_spec)(&spec, stream->url, &config->defaults, error) <
                0 ||
            masking_check(&spec.options.scene, error) < 0)
            return FAIL(error, EINVAL, "stream '%s': %s", stream->name, error->text);
    }
    return status;
}

int roster_open(struct roster *roster, struct hub *hub, const struct launch *launch,
                const char *state_directory, struct error *error) {
    roster->hub = hub;
    roster->launch = launch;
    hub->roster = roster;
    return added_streams_open(&roster->added, state_directory, error);
}

/* Leaves the stream alone if it already is as wanted. One that has failed gets another try. */
static void ensure(struct roster *self, const struct channel_config *wanted, const struct changes *changes) {
    struct channel *channel = NULL;
    struct error error;
    bool exists = hub_find(self->hub, wanted->name, &channel, &error) == 0;
    if (exists && wanted->refusal) {
        log_about(wanted->name, LOG_LEVEL_WARNING, "left as it is, as %s", wanted->refusal);
    } else if (exists && channel_keep(channel, wanted)) {
        return;
    } else if ((exists ? hub_replace : hub_add)(self->hub, wanted, &error) < 0) {
        log_about(wanted->name, LOG_LEVEL_ERROR, "%s", error.text);
    } else {
        json_array_append_new(exists ? changes->changed : changes->added, json_string(wanted->name));
    }
}

static void ensure_launched(struct roster *self, bool starting, const struct changes *changes) {
    for (int i = 0; i < self->launch->stream_count; i++) {
        const struct named_url *stream = &self->launch->streams[i];
        struct stream_spec spec;
        struct error error;
        /* One that was removed stays so, and standard input cannot be read again. */
        if (!starting &&
            (hub_origin(self->hub, stream->name) != ORIGIN_COMMAND_LINE || url_is_stdin(stream->url)))
            continue;
        int status = make_spec(&spec, stream->url, &self->defaults, &error);
        ensure(self,
               &(struct channel_config){stream->name, &spec, ORIGIN_COMMAND_LINE,
                                        status < 0 ? error.text : NULL, 0},
               changes);
    }
}

static void ensure_added(struct roster *self, const struct changes *changes) {
    json_t *list = json_incref(self->added.list); /* dropping makes a new one */
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(list, i, entry) {
        const char *name = json_string_value(json_object_get(entry, "name"));
        enum origin origin = hub_origin(self->hub, name);
        struct stream_spec spec;
        struct error error;
        if (origin == ORIGIN_NONE || origin == ORIGIN_ADDED) {
            int status = roster_make_spec(self, entry, &spec, &error);
            ensure(self,
                   &(struct channel_config){name, &spec, ORIGIN_ADDED, status < 0 ? error.text : NULL, 0},
                   changes);
        } else if (origin == ORIGIN_CONFIG) {
            log_about(name, LOG_LEVEL_INFO, "the config's stream takes the place of the one that was added");
            if (added_streams_drop(&self->added, name, &error) < 0)
                log_warning("%s", error.text);
        }
    }
    json_decref(list);
}

static void apply(struct roster *self, const struct config *config, bool starting,
                  const struct changes *changes) {
    self->defaults = config->defaults;
    self->config_blank = config->blank;
    for (int i = self->hub->channel_count - 1; i >= 0; i--) {
        const struct channel *channel = self->hub->channels[i];
        struct error error;
        if (channel_origin(channel) == ORIGIN_CONFIG && !config_has_stream(config, channel_name(channel))) {
            json_array_insert_new(changes->removed, 0, json_string(channel_name(channel)));
            hub_remove(self->hub, channel_name(channel), &error);
        }
    }
    ensure_launched(self, starting, changes);
    for (const struct configured_stream *stream = config->streams;
         stream < config->streams + config->stream_count; stream++)
        ensure(self, &(struct channel_config){stream->name, &stream->spec, ORIGIN_CONFIG, NULL, 0}, changes);
    ensure_added(self, changes);
}

void roster_start(struct roster *roster, const struct config *config) {
    roster->daemon = config->daemon;
    roster->fleet = config->fleet;
    apply(roster, config, true, &(struct changes){0});
}

int roster_add(struct roster *roster, const char *name, const char *url, json_t *options,
               struct error *error) {
    json_t *entry = json_pack("{ss ss so}", "name", name, "url", url, "options",
                              options ? json_incref(options) : json_object());
    struct stream_spec spec;
    int status = entry ? hub_check_room(roster->hub, name, error) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = roster_make_spec(roster, entry, &spec, error);
    if (status == 0)
        status = masking_check(&spec.options.scene, error);
    if (status == 0)
        status = added_streams_put(&roster->added, entry, error);
    json_decref(entry);
    if (status < 0)
        return status;
    status = hub_add(roster->hub, &(struct channel_config){name, &spec, ORIGIN_ADDED, NULL, 0}, error);
    struct error unused;
    if (status < 0)
        added_streams_drop(&roster->added, name, &unused);
    else
        log_about(name, LOG_LEVEL_INFO, "added");
    return status;
}

int roster_remove(struct roster *roster, const char *name, struct error *error) {
    if (hub_origin(roster->hub, name) == ORIGIN_FLEET)
        return FAIL(error, EINVAL, "'%s' is the fleet's camera; remove it with --nats", name);
    int status = added_streams_drop(&roster->added, name, error);
    return status < 0 ? status : hub_remove(roster->hub, name, error);
}

static int check_count(const struct roster *self, const struct config *config, struct error *error) {
    int count = config->stream_count;
    for (int i = 0; i < self->hub->channel_count; i++) {
        const struct channel *channel = self->hub->channels[i];
        count +=
            channel_origin(channel) != ORIGIN_CONFIG && !config_has_stream(config, channel_name(channel));
    }
    if (count > MAX_STREAMS)
        return FAIL(error, ENOSPC, "%s: with the other streams, that makes more than %d",
                    self->launch->config_path, MAX_STREAMS);
    return 0;
}

/* An editor empties the file before it writes the new text. */
static int check_not_emptied(const struct roster *self, const struct config *config, struct error *error) {
    if (config->blank && !self->config_blank)
        return FAIL(error, EINVAL,
                    "%s: it is empty, as in the middle of a save; to have no streams, leave a comment in it",
                    self->launch->config_path);
    return 0;
}

static void note_unapplied(json_t *list, const char *prefix, const char *key) {
    log_warning("the new %s%s takes effect when the daemon is restarted", prefix, key);
    json_array_append_new(list, json_sprintf("%s%s", prefix, key));
}

static json_t *list_unapplied(const struct roster *self, const struct config *config) {
    json_t *list = json_array();
    for (enum daemon_key key = 0; key < DAEMON_KEYS; key++)
        if (strcmp(self->daemon.text[key], config->daemon.text[key]) != 0)
            note_unapplied(list, "", daemon_keys[key].name);
    for (enum fleet_key key = 0; key < FLEET_KEYS; key++)
        if (key != FLEET_CAPACITY && strcmp(self->fleet.text[key], config->fleet.text[key]) != 0)
            note_unapplied(list, "nats.", fleet_keys[key].name);
    return list;
}

json_t *roster_reload(struct roster *roster, struct error *error) {
    struct config config;
    json_t *result = NULL;
    roster->reload_failed = roster_load_config(roster->launch, &config, error) < 0 ||
                            check_not_emptied(roster, &config, error) < 0 ||
                            check_count(roster, &config, error) < 0;
    if (roster->reload_failed) {
        log_error("%s; the running config stays in force", error->text);
    } else {
        struct changes changes = {json_array(), json_array(), json_array()};
        apply(roster, &config, false, &changes);
        json_t *applied = NULL;
#if HAVE_NATS
        const int capacity =
            *config.fleet.text[FLEET_SERVERS] ? config.fleet.capacity : roster->fleet.capacity;
        if (roster->hub->membership && membership_reload(roster->hub->membership, capacity, changes.changed))
            applied = json_pack("[s]", "nats.capacity");
#endif
        log_info("reloaded: %zu added, %zu changed, %zu removed", json_array_size(changes.added),
                 json_array_size(changes.changed), json_array_size(changes.removed));
        result =
            json_pack("{so so so so so*}", "added", changes.added, "changed", changes.changed, "removed",
                      changes.removed, "needs_restart", list_unapplied(roster, &config), "applied", applied);
        if (!result)
            error_format(error, "out of memory");
    }
    config_free(&config);
    return result;
}

void roster_close(struct roster *roster) {
    if (roster->hub)
        added_streams_close(&roster->added);
}
