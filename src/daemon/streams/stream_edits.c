#include "daemon/streams/stream_edits.h"

#include "base/log.h"
#include "daemon/streams/options_json.h"
#include "options/changes.h"
#include "options/masking.h"

/* What a job hands to its steps on the loop. */
struct edit {
    struct reconciler *reconciler;
    const char *name;
    struct error *error;
    int status;
    enum origin origin;
    uint64_t epoch;
    struct stream_spec spec;
    bool restarted;
};

static int on_loop(struct edit *self, job_step *step) {
    return job_queue_call(self->reconciler->queue, step, self)
               ? self->status
               : FAIL(self->error, ECANCELED, "the daemon is stopping");
}

static bool check_room(void *edit) {
    struct edit *self = edit;
    self->status = stream_table_check_room(self->reconciler->streams, self->name, self->error);
    return false;
}

static bool look_up(void *edit) {
    struct edit *self = edit;
    struct served_stream *served = NULL;
    if ((self->status = stream_table_find(self->reconciler->streams, self->name, &served, self->error)) ==
        0) {
        self->origin = served_stream_origin(served);
        self->epoch = served_stream_epoch(served);
        self->spec = *served_stream_spec(served);
    }
    return false;
}

static bool add_to_table(void *edit) {
    struct edit *self = edit;
    self->status = stream_table_add(
        self->reconciler->streams,
        &(struct served_stream_config){self->name, &self->spec, self->origin, NULL, 0}, self->error);
    return false;
}

static bool remove_from_table(void *edit) {
    struct edit *self = edit;
    self->status = stream_table_remove(self->reconciler->streams, self->name, self->error);
    return false;
}

static bool update_in_table(void *edit) {
    struct edit *self = edit;
    const struct served_stream_config wanted = {self->name, &self->spec, self->origin, NULL, 0};
    struct served_stream *served = NULL;
    if ((self->status = stream_table_find(self->reconciler->streams, self->name, &served, self->error)) < 0)
        return false;
    self->restarted = !served_stream_update(served, &wanted, NULL);
    if (self->restarted && self->origin == ORIGIN_FLEET)
        fleet_member_restart(self->reconciler->member, self->name, self->epoch);
    else if (self->restarted)
        self->status = stream_table_replace(self->reconciler->streams, &wanted, self->error);
    return false;
}

/* `status` is that of making the spec. */
static int check_spec(const struct edit *self, int status) {
    if (status == 0)
        status = masking_check(&self->spec.options.scene, self->error);
    return status == -ENOENT ? -ENOKEY : status;
}

int stream_edit_add(struct reconciler *reconciler, const char *name, const char *url, json_t *options,
                    bool is_temporary, struct error *error) {
    struct edit edit = {reconciler, name, error, .origin = is_temporary ? ORIGIN_TEMPORARY : ORIGIN_ADDED};
    json_t *entry = json_pack("{ss ss so}", "name", name, "url", url, "options",
                              options ? json_incref(options) : json_object());
    int status = entry ? on_loop(&edit, check_room) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = check_spec(&edit, stream_spec_from_json(&edit.spec, &reconciler->defaults, entry, error));
    if (status == 0 && !is_temporary)
        status = added_streams_put(&reconciler->added, entry, error);
    json_decref(entry);
    if (status < 0)
        return status;
    if ((status = on_loop(&edit, add_to_table)) < 0)
        added_streams_drop(&reconciler->added, name, &(struct error){0});
    else
        log_about(name, LOG_LEVEL_INFO, "added");
    return status;
}

int stream_edit_remove(struct reconciler *reconciler, const char *name, struct error *error) {
    struct edit edit = {reconciler, name, error, .status = 0};
    if (on_loop(&edit, look_up) == 0 && edit.origin == ORIGIN_FLEET)
        return FAIL(error, EINVAL, "'%s' is the fleet's camera; remove it with --nats", name);
    const int status = added_streams_drop(&reconciler->added, name, error);
    return status < 0 ? status : on_loop(&edit, remove_from_table);
}

static int change_spec(struct edit *self, json_t *changes) {
    const struct stream_spec running = self->spec;
    struct stream_options options = running.options;
    int status = options_from_json(&options, changes, self->error);
    if (status == 0)
        status = stream_spec_make(&self->spec, running.url, &options, self->error);
    if (status == 0)
        status = stream_spec_read_password(&self->spec, self->error);
    if (status == 0 && url_is_stdin(running.url) && stream_spec_needs_restart(&running, &self->spec))
        return FAIL(self->error, EINVAL,
                    "that would start the stream again, and standard input cannot be read again");
    return check_spec(self, status);
}

/* The stream becomes what it would be after a restart. */
static int change_added(struct edit *self, json_t *changes) {
    struct reconciler *reconciler = self->reconciler;
    const json_t *before = added_streams_find(&reconciler->added, self->name);
    json_t *entry = json_pack("{ss sO so}", "name", self->name, "url", json_object_get(before, "url"),
                              "options", changes_merge(json_object_get(before, "options"), changes));
    int status =
        entry
            ? check_spec(self, stream_spec_from_json(&self->spec, &reconciler->defaults, entry, self->error))
            : FAIL_NO_MEMORY(self->error);
    if (status == 0)
        status = added_streams_put(&reconciler->added, entry, self->error);
    json_decref(entry);
    return status;
}

int stream_edit_set(struct reconciler *reconciler, const char *name, json_t *options, json_t **result,
                    struct error *error) {
    struct edit edit = {reconciler, name, error, .status = 0};
    int status = on_loop(&edit, look_up);
    if (status == 0)
        status = edit.origin == ORIGIN_ADDED ? change_added(&edit, options) : change_spec(&edit, options);
    if (status == 0 && edit.origin == ORIGIN_FLEET)
        status = fleet_member_store_changes(reconciler->member, name, options, error);
    if (status < 0 || (status = on_loop(&edit, update_in_table)) < 0)
        return status;
    const bool is_stored =
        edit.origin == ORIGIN_FLEET || (edit.origin == ORIGIN_ADDED && reconciler->added.path);
    const char *until = is_stored                                                        ? NULL
                        : edit.origin == ORIGIN_ADDED || edit.origin == ORIGIN_TEMPORARY ? "restart"
                                                                                         : "reload";
    log_about(name, LOG_LEVEL_INFO, "its options are set%s%s", until ? " until the next " : "",
              until ? until : "");
    *result = json_pack("{sb ss?}", "restarted", edit.restarted, "until", until);
    return 0;
}
