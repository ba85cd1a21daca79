#include "daemon/streams/reconcile.h"

#include "base/log.h"
#include "base/secret_files.h"
#include "daemon/streams/options_json.h"
#include "options/masking.h"

#include <string.h>

/* A stream of the command line, or one that was added, with its password read. */
struct prepared_stream {
    const char *name;
    enum origin origin;
    bool is_displaced; /* by a stream of the config */
    struct error refusal;
    struct stream_spec spec;
};

/* A config on its way into the table, a stream at a time. */
struct plan {
    struct reconciler *reconciler;
    const struct config *config;
    bool starting;
    json_t *added_list;               /* which holds their names */
    struct prepared_stream *prepared; /* the command line's first */
    int prepared_count;
    int place; /* of the next step */
    struct stream_changes changes;
    bool is_too_large;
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

/* Whatever else holds passwords is noted as it is read. */
static void note_secret_files(const struct fleet_settings *fleet) {
    secret_files_add(getenv("CREDENTIALS_DIRECTORY"));
    secret_files_add(fleet->text[FLEET_CREDS_FILE]);
    secret_files_add(fleet->text[FLEET_KEY_FILE]);
}

int reconciler_open(struct reconciler *reconciler, struct job_queue *queue, struct stream_table *streams,
                    const struct launch *launch, const char *state_directory, struct error *error) {
    reconciler->queue = queue;
    reconciler->streams = streams;
    reconciler->launch = launch;
    return added_streams_open(&reconciler->added, state_directory, error);
}

/* Every password file is read before any stream starts, so that no worker is let at one. */
static int prepare(struct plan *self, struct error *error) {
    const struct launch *launch = self->reconciler->launch;
    const struct stream_options *defaults = &self->config->defaults;
    self->added_list = json_incref(self->reconciler->added.list);
    self->prepared_count = launch->stream_count + (int)json_array_size(self->added_list);
    if (!(self->prepared = calloc((size_t)self->prepared_count + 1, sizeof *self->prepared)))
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < self->prepared_count; i++) {
        struct prepared_stream *stream = &self->prepared[i];
        json_t *entry = i < launch->stream_count
                            ? NULL
                            : json_array_get(self->added_list, (size_t)(i - launch->stream_count));
        stream->name = entry ? json_string_value(json_object_get(entry, "name")) : launch->streams[i].name;
        stream->origin = entry ? ORIGIN_ADDED : ORIGIN_COMMAND_LINE;
        if ((entry ? stream_spec_from_json(&stream->spec, defaults, entry, &stream->refusal)
                   : make_spec(&stream->spec, launch->streams[i].url, defaults, &stream->refusal)) == 0)
            *stream->refusal.text = '\0';
    }
    return 0;
}

static bool begin_removals(void *plan) {
    struct plan *self = plan;
    const struct stream_table *table = self->reconciler->streams;
    int count = self->config->stream_count;
    for (int i = 0; i < stream_table_count(table); i++) {
        const struct served_stream *served = stream_table_at(table, i);
        count += served_stream_origin(served) != ORIGIN_CONFIG &&
                 !config_has_stream(self->config, served_stream_name(served));
    }
    self->is_too_large = count > MAX_STREAMS;
    self->place = stream_table_count(table);
    return false;
}

/* It goes backwards, so it misses none when the fleet takes a stream away between its steps. */
static bool remove_next(void *plan) {
    struct plan *self = plan;
    struct stream_table *table = self->reconciler->streams;
    self->place = min_int(self->place, stream_table_count(table));
    if (!self->place)
        return false;
    const struct served_stream *served = stream_table_at(table, --self->place);
    const char *name = served_stream_name(served);
    if (served_stream_origin(served) == ORIGIN_CONFIG && !config_has_stream(self->config, name)) {
        json_array_insert_new(self->changes.removed, 0, json_string(name));
        struct error unused;
        stream_table_remove(table, name, &unused);
    }
    return true;
}

/* Keeps the stream running if it can. One that has failed gets another try. */
static void ensure(const struct plan *self, const struct served_stream_config *wanted) {
    struct stream_table *table = self->reconciler->streams;
    struct served_stream *served = NULL;
    struct error error;
    const bool exists = stream_table_find(table, wanted->name, &served, &error) == 0;
    if (exists && wanted->refusal)
        log_about(wanted->name, LOG_LEVEL_WARNING, "left as it is, as %s", wanted->refusal);
    else if (exists && served_stream_update(served, wanted, self->changes.applied))
        return;
    else if ((exists ? stream_table_replace : stream_table_add)(table, wanted, &error) < 0)
        log_about(wanted->name, LOG_LEVEL_ERROR, "%s", error.text);
    else
        json_array_append_new(exists ? self->changes.changed : self->changes.added,
                              json_string(wanted->name));
}

/* One of the command line's that was removed stays so, and standard input cannot be read again. */
static void ensure_prepared(const struct plan *self, struct prepared_stream *stream) {
    struct served_stream *served = NULL;
    struct error unused;
    stream_table_find(self->reconciler->streams, stream->name, &served, &unused);
    const enum origin origin = served ? served_stream_origin(served) : ORIGIN_NONE;
    const struct served_stream_config wanted = {stream->name, &stream->spec, stream->origin,
                                                *stream->refusal.text ? stream->refusal.text : NULL, 0};
    stream->is_displaced = stream->origin == ORIGIN_ADDED && origin == ORIGIN_CONFIG;
    if (origin == stream->origin && url_is_stdin(stream->spec.url))
        served_stream_update(served, &wanted, self->changes.applied);
    else if (origin == stream->origin || (!served && (self->starting || stream->origin == ORIGIN_ADDED)))
        ensure(self, &wanted);
}

/* The command line's streams, then the config's, and then those that were added. */
static bool ensure_next(void *plan) {
    struct plan *self = plan;
    const int launched = self->reconciler->launch->stream_count;
    const int configured = self->config->stream_count;
    const int place = self->place++;
    if (place == self->prepared_count + configured)
        return false;
    if (place < launched || place >= launched + configured) {
        ensure_prepared(self, &self->prepared[place < launched ? place : place - configured]);
    } else {
        const struct configured_stream *stream = &self->config->streams[place - launched];
        ensure(self, &(struct served_stream_config){stream->name, &stream->spec, ORIGIN_CONFIG, NULL, 0});
    }
    return true;
}

static void drop_displaced(const struct plan *self) {
    struct error error;
    for (const struct prepared_stream *each = self->prepared; each < self->prepared + self->prepared_count;
         each++) {
        if (!each->is_displaced)
            continue;
        log_about(each->name, LOG_LEVEL_INFO,
                  "the config's stream takes the place of the one that was added");
        if (added_streams_drop(&self->reconciler->added, each->name, &error) < 0)
            log_warning("%s", error.text);
    }
}

static int carry_out(struct plan *plan, struct error *error) {
    struct reconciler *self = plan->reconciler;
    const struct config *config = plan->config;
    const bool has_begun = job_queue_call(self->queue, begin_removals, plan);
    if (plan->is_too_large)
        return FAIL(error, ENOSPC, "%s: with the other streams, that makes more than %d",
                    self->launch->config_path, MAX_STREAMS);
    if (self->defaults.log_level != config->defaults.log_level)
        json_array_append_new(plan->changes.applied, json_string("log_level"));
    log_set_level(NULL, (enum log_level)config->defaults.log_level);
    self->defaults = config->defaults;
    self->config_blank = config->blank;
    if (!has_begun || !job_queue_call(self->queue, remove_next, plan) ||
        !job_queue_call(self->queue, ensure_next, plan))
        return FAIL(error, ECANCELED, "the daemon is stopping");
    drop_displaced(plan);
    return 0;
}

static int apply(struct plan *plan, struct error *error) {
    int status = prepare(plan, error);
    if (status == 0)
        status = carry_out(plan, error);
    free(plan->prepared);
    json_decref(plan->added_list);
    return status;
}

int reconciler_start(struct reconciler *reconciler, const struct config *config, struct error *error) {
    reconciler->daemon = config->daemon;
    reconciler->fleet = config->fleet;
    note_secret_files(&config->fleet);
    return apply(&(struct plan){reconciler, config, .starting = true}, error);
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
    const struct stream_changes changes = {json_array(), json_array(), json_array(), json_array()};
    int status = reconciler_load_config(reconciler->launch, &config, error);
    if (status == 0)
        status = check_not_emptied(reconciler, &config, error);
    if (status == 0)
        status = apply(&(struct plan){reconciler, &config, .changes = changes}, error);
    reconciler->reload_failed = status < 0;
    json_t *result = NULL;
    if (status == 0) {
        const int capacity =
            *config.fleet.text[FLEET_SERVERS] ? config.fleet.capacity : reconciler->fleet.capacity;
        if (reconciler->member)
            fleet_member_reload(reconciler->member, capacity, &changes);
        log_info("reloaded: %zu added, %zu changed, %zu removed", json_array_size(changes.added),
                 json_array_size(changes.changed), json_array_size(changes.removed));
        result = json_pack("{sO sO sO so sO*}", "added", changes.added, "changed", changes.changed, "removed",
                           changes.removed, "needs_restart", list_unapplied(reconciler, &config), "applied",
                           json_array_size(changes.applied) ? changes.applied : NULL);
        if (!result)
            error_format(error, "out of memory");
    } else if (status != -ECANCELED) {
        log_error("%s; the running config stays in force", error->text);
    }
    json_decref(changes.added);
    json_decref(changes.changed);
    json_decref(changes.removed);
    json_decref(changes.applied);
    config_free(&config);
    return result;
}

void reconciler_close(struct reconciler *reconciler) {
    if (reconciler->streams)
        added_streams_close(&reconciler->added);
}
