#include "daemon/streams/fleet_cameras.h"

#include "base/log.h"
#include "daemon/streams/options_json.h"

/* One camera on its way into the table. */
struct camera_job {
    struct job job; /* first, so that it leads back here */
    struct fleet_cameras *cameras;
    char name[MAX_NAME_BYTES + 1];
    uint64_t epoch;
    bool starts; /* the epoch is new */
    const struct stream_changes *changes;

    /* While it runs. */
    struct leased_camera *camera; /* a copy, whose refusal is empty unless it can only fail */
    struct stream_spec *spec;
};

/* Returns NULL if the camera is no longer ours in that epoch. */
static const struct leased_camera *find_lease(const struct camera_job *job) {
    const struct leased_camera *camera = name_map_find(&job->cameras->leased, job->name);
    return camera && camera->epoch == job->epoch ? camera : NULL;
}

static bool copy_lease(void *job) {
    const struct camera_job *self = job;
    if (find_lease(self)) {
        *self->camera = *find_lease(self);
        json_incref(self->camera->definition.json);
    }
    return false;
}

static void make_spec(const struct camera_job *self) {
    struct camera_definition *definition = &self->camera->definition;
    struct error error;
    const int status = stream_spec_from_json(self->spec, self->cameras->defaults, definition->json, &error);
    if (!*definition->refusal.text && url_is_stdin(self->spec->url))
        error_format(&definition->refusal, "a fleet's camera cannot be standard input");
    else if (!*definition->refusal.text && status < 0)
        definition->refusal = error;
}

static void start(struct fleet_cameras *self, const struct served_stream_config *config) {
    const char *name = config->name;
    struct error error;
    const enum origin origin = stream_table_origin(self->streams, name);
    int status = origin == ORIGIN_FLEET ? stream_table_replace(self->streams, config, &error)
                                        : stream_table_check_room(self->streams, name, &error);
    if (status == 0 && origin == ORIGIN_NONE &&
        (status = stream_table_add(self->streams, config, &error)) == 0)
        log_about(name, LOG_LEVEL_INFO, "taken from the fleet");
    if (status == 0) {
        json_object_del(self->obstacles, name);
        return;
    }
    if (origin == ORIGIN_FLEET)
        stream_table_remove(self->streams, name, &(struct error){0});
    if (status == -EEXIST)
        error_format(&error, "the daemon %s has a stream of its own by that name", self->leases->name);
    if (!json_object_get(self->obstacles, name))
        log_about(name, LOG_LEVEL_ERROR, "the fleet's camera cannot start: %s", error.text);
    json_object_set_new(self->obstacles, name, json_string(error.text));
}

static bool apply(void *job) {
    const struct camera_job *self = job;
    struct fleet_cameras *cameras = self->cameras;
    const char *refusal = self->camera->definition.refusal.text;
    const struct served_stream_config wanted = {self->name, self->spec, ORIGIN_FLEET,
                                                *refusal ? refusal : NULL, self->epoch};
    struct served_stream *served = NULL;
    stream_table_find(cameras->streams, self->name, &served, &(struct error){0});
    if (!find_lease(self))
        return false;
    /* Where another stream has its name, starting it says what is in its way. */
    if (self->starts || (served && served_stream_origin(served) != ORIGIN_FLEET)) {
        start(cameras, &wanted);
    } else if (!served || served_stream_epoch(served) != self->epoch) {
        return false; /* it is obstructed, or is about to start */
    } else if (*refusal) {
        log_about(self->name, LOG_LEVEL_WARNING, "left as it is, as %s", refusal);
    } else if (!served_stream_update(served, &wanted, self->changes->applied)) {
        lease_manager_renew(cameras->leases, self->name, self->epoch);
        json_array_append_new(self->changes->changed, json_string(self->name));
    }
    return false;
}

static void run(struct job *job) {
    struct camera_job self = *(struct camera_job *)job;
    struct leased_camera camera = {0};
    struct stream_spec spec;
    self.camera = &camera;
    self.spec = &spec;
    job_queue_call(self.cameras->queue, copy_lease, &self);
    if (!camera.definition.json)
        return;
    make_spec(&self);
    job_queue_call(self.cameras->queue, apply, &self);
    json_decref(camera.definition.json);
}

static void finish(struct job *job) {
    free(job);
}

static struct camera_job job_for(struct fleet_cameras *self, const struct name_map_entry *entry) {
    static const struct stream_changes unlisted;
    struct camera_job job = {{.run = run, .finish = finish},
                             self,
                             .epoch = ((const struct leased_camera *)entry->item)->epoch,
                             .changes = &unlisted};
    snprintf(job.name, sizeof job.name, "%s", entry->name);
    return job;
}

static void submit(struct fleet_cameras *self, const struct name_map_entry *entry, bool starts) {
    struct camera_job *job = malloc(sizeof *job);
    if (!job) {
        json_object_set_new(self->obstacles, entry->name, json_string("out of memory"));
        return;
    }
    *job = job_for(self, entry);
    job->starts = starts;
    job_queue_submit(self->queue, &job->job);
}

void fleet_cameras_adopt(struct fleet_cameras *cameras, const struct name_map *leased) {
    struct error unused;
    for (size_t i = 0; i < cameras->leased.count; i++) {
        const char *name = cameras->leased.entries[i].name;
        if (name_map_find(leased, name))
            continue;
        json_object_del(cameras->obstacles, name);
        if (stream_table_origin(cameras->streams, name) == ORIGIN_FLEET)
            stream_table_remove(cameras->streams, name, &unused);
    }
    for (size_t i = 0; i < leased->count; i++) {
        const struct leased_camera *camera = leased->entries[i].item;
        const struct leased_camera *before = name_map_find(&cameras->leased, leased->entries[i].name);
        const bool starts = !before || before->epoch != camera->epoch;
        if (starts || before->revision != camera->revision)
            submit(cameras, &leased->entries[i], starts);
    }
    leased_cameras_clear(&cameras->leased);
    cameras->leased = *leased;
}

/* Frames must not start again from 0 in the same epoch, so each new try has one of its own. */
void fleet_cameras_retry(struct fleet_cameras *cameras) {
    struct error unused;
    json_t *obstacles = cameras->obstacles;
    for (void *at = json_object_iter(obstacles); at; at = json_object_iter_next(obstacles, at)) {
        const char *name = json_object_iter_key(at);
        const struct leased_camera *camera = name_map_find(&cameras->leased, name);
        if (camera && stream_table_check_room(cameras->streams, name, &unused) == 0)
            lease_manager_renew(cameras->leases, name, camera->epoch);
    }
}

/* Moves the job on to the camera whose name follows its own. Its epoch is 0 if there is none. */
static bool find_next(void *job) {
    struct camera_job *self = job;
    const struct name_map *leased = &self->cameras->leased;
    size_t place = 0;
    while (place < leased->count && strcmp(leased->entries[place].name, self->name) <= 0)
        place++;
    self->epoch = 0;
    if (place < leased->count)
        *self = job_for(self->cameras, &leased->entries[place]);
    return false;
}

void fleet_cameras_reload(struct fleet_cameras *cameras, const struct stream_changes *changes) {
    for (struct camera_job job = {.cameras = cameras};
         job_queue_call(cameras->queue, find_next, &job) && job.epoch;) {
        job.changes = changes;
        run(&job.job);
    }
}

void fleet_cameras_free(struct fleet_cameras *cameras) {
    leased_cameras_clear(&cameras->leased);
    json_decref(cameras->obstacles);
}
