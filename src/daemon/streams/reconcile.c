#include "daemon/streams/reconcile.h"

#include "base/log.h"
#include "daemon/streams/options_json.h"
#include "options/masking.h"

#include <string.h>

/* Lists of names. */
struct changes {
    json_t *added, *changed, *removed;
    json_t *applied; /* of settings that needed no restart */
};

static int make_spec(struct stream_spec *spec, const char *url, const struct stream_options *options,
                     struct error *error) {
    int status = stream_spec_make(spec, url, options, error);
    return status < 0 ? status : stream_spec_read_password(spec, error);
}

int reconciler_load_config(const struct launch *launch, struct config *config, struct error *error) {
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

int reconciler_open(struct reconciler *reconciler, struct stream_table *streams, const struct launch *launch,
                    const char *state_directory, struct error *error) {
    reconciler->streams = streams;
    reconciler->launch = launch;
    return added_streams_open(&reconciler->added, state_directory, error);
}

/* Leaves the stream alone if it already is as wanted. One that has failed gets another try. */
static void ensure(struct reconciler *self, const struct served_stream_config *wanted,
                   const struct changes *changes) {
    struct served_stream *served = NULL;
    struct error error;
    bool exists = stream_table_find(self->streams, wanted->name, &served, &error) == 0;
    if (exists && wanted->refusal) {
        log_about(wanted->name, LOG_LEVEL_WARNING, "left as it is, as %s", wanted->refusal);
    } else if (exists && served_stream_keep(served, wanted)) {
        if (served_stream_set_log_level(served, wanted->spec->options.log_level))
            json_array_append_new(changes->applied, json_sprintf("%s.log_level", wanted->name));
    } else if ((exists ? stream_table_replace : stream_table_add)(self->streams, wanted, &error) < 0) {
        log_about(wanted->name, LOG_LEVEL_ERROR, "%s", error.text);
    } else {
        json_array_append_new(exists ? changes->changed : changes->added, json_string(wanted->name));
    }
}

static void ensure_launched(struct reconciler *self, bool starting, const struct changes *changes) {
    for (int i = 0; i < self->launch->stream_count; i++) {
        const struct named_url *stream = &self->launch->streams[i];
        struct stream_spec spec;
        struct error error;
        /* One that was removed stays so, and standard input cannot be read again. */
        if (!starting && (stream_table_origin(self->streams, stream->name) != ORIGIN_COMMAND_LINE ||
                          url_is_stdin(stream->url)))
            continue;
        int status = make_spec(&spec, stream->url, &self->defaults, &error);
        ensure(self,
               &(struct served_stream_config){stream->name, &spec, ORIGIN_COMMAND_LINE,
                                              status < 0 ? error.text : NULL, 0},
               changes);
    }
}

static void ensure_added(struct reconciler *self, const struct changes *changes) {
    json_t *list = json_incref(self->added.list); /* dropping makes a new one */
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(list, i, entry) {
        const char *name = json_string_value(json_object_get(entry, "name"));
        enum origin origin = stream_table_origin(self->streams, name);
        struct stream_spec spec;
        struct error error;
        if (origin == ORIGIN_NONE || origin == ORIGIN_ADDED) {
            int status = stream_spec_from_json(&spec, &self->defaults, entry, &error);
            ensure(
                self,
                &(struct served_stream_config){name, &spec, ORIGIN_ADDED, status < 0 ? error.text : NULL, 0},
                changes);
        } else if (origin == ORIGIN_CONFIG) {
            log_about(name, LOG_LEVEL_INFO, "the config's stream takes the place of the one that was added");
            if (added_streams_drop(&self->added, name, &error) < 0)
                log_warning("%s", error.text);
        }
    }
    json_decref(list);
}

static void apply(struct reconciler *self, const struct config *config, bool starting,
                  const struct changes *changes) {
    if (self->defaults.log_level != config->defaults.log_level)
        json_array_append_new(changes->applied, json_string("log_level"));
    log_set_level(NULL, (enum log_level)config->defaults.log_level);
    self->defaults = config->defaults;
    self->config_blank = config->blank;
    for (int i = stream_table_count(self->streams) - 1; i >= 0; i--) {
        const struct served_stream *served = stream_table_at(self->streams, i);
        struct error error;
        if (served_stream_origin(served) == ORIGIN_CONFIG &&
            !config_has_stream(config, served_stream_name(served))) {
            json_array_insert_new(changes->removed, 0, json_string(served_stream_name(served)));
            stream_table_remove(self->streams, served_stream_name(served), &error);
        }
    }
    ensure_launched(self, starting, changes);
    for (const struct configured_stream *stream = config->streams;
         stream < config->streams + config->stream_count; stream++)
        ensure(self, &(struct served_stream_config){stream->name, &stream->spec, ORIGIN_CONFIG, NULL, 0},
               changes);
    ensure_added(self, changes);
}

void reconciler_start(struct reconciler *reconciler, const struct config *config) {
    reconciler->daemon = config->daemon;
    reconciler->fleet = config->fleet;
    apply(reconciler, config, true, &(struct changes){0});
}

int reconciler_add(struct reconciler *reconciler, const char *name, const char *url, json_t *options,
                   struct error *error) {
    json_t *entry = json_pack("{ss ss so}", "name", name, "url", url, "options",
                              options ? json_incref(options) : json_object());
    struct stream_spec spec;
    int status = entry ? stream_table_check_room(reconciler->streams, name, error) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = stream_spec_from_json(&spec, &reconciler->defaults, entry, error);
    if (status == 0)
        status = masking_check(&spec.options.scene, error);
    if (status == 0)
        status = added_streams_put(&reconciler->added, entry, error);
    json_decref(entry);
    if (status < 0)
        return status;
    status = stream_table_add(reconciler->streams,
                              &(struct served_stream_config){name, &spec, ORIGIN_ADDED, NULL, 0}, error);
    struct error unused;
    if (status < 0)
        added_streams_drop(&reconciler->added, name, &unused);
    else
        log_about(name, LOG_LEVEL_INFO, "added");
    return status;
}

int reconciler_remove(struct reconciler *reconciler, const char *name, struct error *error) {
    if (stream_table_origin(reconciler->streams, name) == ORIGIN_FLEET)
        return FAIL(error, EINVAL, "'%s' is the fleet's camera; remove it with --nats", name);
    int status = added_streams_drop(&reconciler->added, name, error);
    return status < 0 ? status : stream_table_remove(reconciler->streams, name, error);
}

static int check_count(const struct reconciler *self, const struct config *config, struct error *error) {
    int count = config->stream_count;
    for (int i = 0; i < stream_table_count(self->streams); i++) {
        const struct served_stream *served = stream_table_at(self->streams, i);
        count += served_stream_origin(served) != ORIGIN_CONFIG &&
                 !config_has_stream(config, served_stream_name(served));
    }
    if (count > MAX_STREAMS)
        return FAIL(error, ENOSPC, "%s: with the other streams, that makes more than %d",
                    self->launch->config_path, MAX_STREAMS);
    return 0;
}

/* An editor empties the file before it writes the new text. */
static int check_not_emptied(const struct reconciler *self, const struct config *config,
                             struct error *error) {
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

static json_t *list_unapplied(const struct reconciler *self, const struct config *config) {
    json_t *list = json_array();
    for (enum daemon_key key = 0; key < DAEMON_KEYS; key++)
        if (strcmp(self->daemon.text[key], config->daemon.text[key]) != 0)
            note_unapplied(list, "", daemon_keys[key].name);
    for (enum fleet_key key = 0; key < FLEET_KEYS; key++)
        if (key != FLEET_CAPACITY && strcmp(self->fleet.text[key], config->fleet.text[key]) != 0)
            note_unapplied(list, "nats.", fleet_keys[key].name);
    return list;
}

json_t *reconciler_reload(struct reconciler *reconciler, struct error *error) {
    struct config config;
    json_t *result = NULL;
    reconciler->reload_failed = reconciler_load_config(reconciler->launch, &config, error) < 0 ||
                                check_not_emptied(reconciler, &config, error) < 0 ||
                                check_count(reconciler, &config, error) < 0;
    if (reconciler->reload_failed) {
        log_error("%s; the running config stays in force", error->text);
    } else {
        struct changes changes = {json_array(), json_array(), json_array(), json_array()};
        apply(reconciler, &config, false, &changes);
        const int capacity =
            *config.fleet.text[FLEET_SERVERS] ? config.fleet.capacity : reconciler->fleet.capacity;
        if (reconciler->member && fleet_member_reload(reconciler->member, capacity, changes.changed))
            json_array_append_new(changes.applied, json_string("nats.capacity"));
        log_info("reloaded: %zu added, %zu changed, %zu removed", json_array_size(changes.added),
                 json_array_size(changes.changed), json_array_size(changes.removed));
        result = json_pack("{so so so so sO*}", "added", changes.added, "changed", changes.changed, "removed",
                           changes.removed, "needs_restart", list_unapplied(reconciler, &config), "applied",
                           json_array_size(changes.applied) ? changes.applied : NULL);
        json_decref(changes.applied);
        if (!result)
            error_format(error, "out of memory");
    }
    config_free(&config);
    return result;
}

void reconciler_close(struct reconciler *reconciler) {
    if (reconciler->streams)
        added_streams_close(&reconciler->added);
}
