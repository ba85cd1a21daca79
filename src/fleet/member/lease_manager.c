#include "fleet/member/lease_manager.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/member/assignment.h"
#include "fleet/member/lease_expiry.h"

#include <math.h>
#include <unistd.h>

#define HEARTBEAT_SECONDS 1.0
#define POLL_SECONDS 0.1
#define RETRY_SECONDS 0.25
/* Then the round ends, so that heartbeats go on and cameras start while many are still to be taken. */
#define WRITING_SECONDS 0.25
#define OWNER_SILENT_SECONDS 5.0
#define UNREADY_SECONDS 3.0
/* Erasing makes every daemon read the bucket again, so it is done for many leases at a time. */
#define EXPIRY_SECONDS 5.0
#define REFUSED_EXPIRY_SECONDS 600.0

static int set_up(struct lease_manager *self, struct error *error) {
    int status = 0;
    for (enum store bucket = STORE_CAMERAS; status == 0 && !self->is_set_up && bucket <= STORE_DAEMONS;
         bucket++)
        status = store_ensure(&self->thread.conn, bucket, error);
    self->is_set_up = status == 0;
    return status;
}

/* Or the others would keep giving up cameras for a daemon that has not the rights to take them. */
static int check_rights(struct lease_manager *self, struct error *error) {
    static const char no_name[] = LEASE_KIND ".=";
    struct stored_value nothing = {0};
    int status =
        self->has_rights ? 0 : store_read(&self->thread.conn, STORE_SECRETS, no_name, &nothing, error);
    if (status == 0 && !self->has_rights)
        status = store_delete(&self->thread.conn, STORE_CAMERAS, no_name, ANY_REVISION, error);
    json_decref(nothing.value);
    self->has_rights = status == 0;
    return status;
}

/* A daemon that is heard but cannot follow the records says so, or the others would wait for it to act. */
static int send_heartbeat(struct lease_manager *self, struct error *error) {
    const double now = clock_monotonic();
    if (now - self->owner_seen_at > OWNER_SILENT_SECONDS)
        return FAIL(error, EAGAIN, "the daemon's loop is stuck");
    json_t *record = json_pack(
        "{ss si sb sb}", "name", self->name, "capacity", (int)self->capacity, "heeds_floor", true, "ready",
        self->has_rights && (self->succeeded_at == 0 || now - self->succeeded_at < UNREADY_SECONDS));
    int status = store_write(&self->thread.conn, STORE_DAEMONS, self->id.text, record, ANY_REVISION, error);
    self->is_set_up = status == 0; /* the servers may have come back empty */
    if (status == 0)
        self->heartbeat_due = now + HEARTBEAT_SECONDS;
    return status;
}

static void release_camera(void *camera) {
    json_decref(((struct leased_camera *)camera)->definition.json);
}

void leased_cameras_clear(struct name_map *cameras) {
    name_map_clear(cameras, release_camera);
}

/* Consumes the camera's JSON. */
static bool add_camera(struct name_map *cameras, const char *name, struct leased_camera camera) {
    struct leased_camera *added =
        camera.definition.json ? name_map_ensure(cameras, name, sizeof *added) : NULL;
    if (added)
        *added = camera;
    else
        release_camera(&camera);
    return added;
}

static bool hand_over(struct lease_manager *self, const struct name_map *leased) {
    struct name_map copy = {0};
    for (size_t i = 0; i < leased->count; i++) {
        struct leased_camera camera = *(const struct leased_camera *)leased->entries[i].item;
        camera.definition.json = json_deep_copy(camera.definition.json);
        if (!add_camera(&copy, leased->entries[i].name, camera)) {
            leased_cameras_clear(&copy);
            return false;
        }
    }
    pthread_mutex_lock(&self->thread.lock);
    leased_cameras_clear(&self->news);
    self->news = copy;
    self->has_news = true;
    pthread_mutex_unlock(&self->thread.lock);
    self->thread.config.notify(self->thread.config.context);
    return true;
}

/* A camera whose secret cannot be read yet is left out, and the others are not held up. */
static int announce(struct lease_manager *self, struct camera_list held, struct error *error) {
    struct name_map leased = {0};
    int status = 0;
    bool complete = true;
    bool changed = false;
    const double deadline = clock_monotonic() + HEARTBEAT_SECONDS;
    for (const char **name = held.names; name < held.names + held.count; name++) {
        const struct record *record = camera_get(&self->cameras, *name);
        const struct leased_camera *known = name_map_find(&self->leased, *name);
        struct leased_camera camera = {.epoch = lease_get(&self->cameras, *name).epoch,
                                       .revision = record->revision};
        const bool runs = known && known->epoch == camera.epoch;
        if (!(runs && known->revision == camera.revision) &&
            (!json_object_get(record->camera, "secret") || (status == 0 && clock_monotonic() <= deadline))) {
            const int defined = camera_define(&self->thread.conn, record->camera, &camera.definition, error);
            status = defined < 0 ? defined : status;
            changed = true;
        }
        if (runs && !camera.definition.json) {
            camera = *known;
            json_incref(camera.definition.json);
        }
        complete &= !camera.definition.json || add_camera(&leased, *name, camera);
    }
    if (complete && (changed || leased.count != self->leased.count))
        complete = hand_over(self, &leased);
    leased_cameras_clear(complete ? &self->leased : &leased);
    if (complete)
        self->leased = leased;
    return complete ? status : FAIL_NO_MEMORY(error);
}

/* Whoever has lost a race will see that in the next round. */
static int transfer_leases(struct lease_manager *self, struct camera_list cameras, const char *daemon,
                           struct error *error) {
    const double deadline = clock_monotonic() + WRITING_SECONDS;
    int status = 0;
    for (int i = 0; status == 0 && i < cameras.count && clock_monotonic() < deadline; i++)
        status = lease_transfer(&self->cameras, cameras.names[i], daemon, error);
    return status == -ESTALE ? 0 : status;
}

/* Narrows the list down to them. A renewal is over once the camera is no longer ours in its epoch. */
static struct camera_list select_renewals(struct lease_manager *self, struct camera_list held) {
    struct camera_list selected = {held.names, 0};
    pthread_mutex_lock(&self->thread.lock);
    for (size_t i = self->renewals.count; i--;) {
        const struct leased_camera *camera = name_map_find(&self->leased, self->renewals.entries[i].name);
        if (!camera || camera->epoch != *(const uint64_t *)self->renewals.entries[i].item)
            name_map_remove_at(&self->renewals, i);
    }
    for (int i = 0; i < held.count; i++)
        if (name_map_find(&self->renewals, held.names[i]))
            selected.names[selected.count++] = held.names[i];
    pthread_mutex_unlock(&self->thread.lock);
    return selected;
}

static int act(struct lease_manager *self, bool may_give, struct error *error) {
    struct assignment assignment;
    int status = assignment_make(&assignment, &self->cameras, &self->liveness, self->id.text, error);
    self->unassigned = assignment.unassigned.count;
    if (status == 0)
        status = announce(self, assignment.held, error);
    if (status == 0)
        status = transfer_leases(self, assignment.to_take, self->id.text, error);
    if (status == 0 && may_give)
        status = transfer_leases(self, assignment.to_give, NULL, error);
    if (status == 0 && !assignment.to_give.count)
        status = transfer_leases(self, select_renewals(self, assignment.held), self->id.text, error);
    assignment_free(&assignment);
    return status;
}

/* The cameras run whether or not this works. */
static void expire_leases(struct lease_manager *self) {
    if (clock_monotonic() < self->expiry_due)
        return;
    struct error error;
    int status = lease_expiry_run(&self->cameras, &self->liveness, self->id.text, WRITING_SECONDS, &error);
    const bool is_refused = status < 0 && status != -EAGAIN && status != -ESTALE && status != -ENOENT;
    if (is_refused)
        log_warning("the leases of removed cameras stay: %s", error.text);
    self->expiry_due =
        clock_monotonic() + (is_refused ? REFUSED_EXPIRY_SECONDS : clock_scaled(EXPIRY_SECONDS));
}

static int sync_cameras(struct lease_manager *self, struct error *error) {
    const int64_t created = self->cameras.consumer.extent.created;
    int status = bucket_cache_sync(&self->cameras, error);
    if (created && created != self->cameras.consumer.extent.created)
        log_warning("NATS has lost the fleet's records; its cameras must be added again");
    return status;
}

/* The daemons are read after the cameras, so that we have heard from every lease's owner. */
static int make_round(struct lease_manager *self, struct error *error) {
    const bool beats = clock_monotonic() >= self->heartbeat_due;
    int status = fleet_connection_ensure(&self->thread.conn, error);
    if (status >= 0)
        status = set_up(self, error);
    struct error lack;
    const int proof = status == 0 ? check_rights(self, &lack) : 0;
    if (status == 0 && beats)
        status = send_heartbeat(self, error);
    if (status == 0)
        status = sync_cameras(self, error);
    if (status == 0)
        status = bucket_cache_sync(&self->liveness.daemons, error);
    if (status == -ENOENT || proof == -ENOENT)
        self->is_set_up = false;
    if (status == 0 && beats)
        liveness_count_heartbeat(&self->liveness);
    if (status == 0 && !self->thread.stopping && (status = act(self, beats, error)) < 0)
        self->has_rights = false;
    if (status == 0 && proof == 0 && beats && !self->thread.stopping)
        expire_leases(self);
    if (status == 0 && proof < 0)
        *error = lack;
    return status < 0 ? status : proof;
}

static void wait_for_change(struct lease_manager *self) {
    const uint64_t before = self->liveness.daemons.key_changes;
    for (bool changed = false;
         !changed && !self->thread.stopping && clock_monotonic() < self->heartbeat_due;) {
        fleet_thread_sleep(&self->thread,
                           fmin(POLL_SECONDS, fmax(0, self->heartbeat_due - clock_monotonic())));
        consumer_poll(&self->liveness.daemons.consumer, 0);
        changed = consumer_poll(&self->cameras.consumer, 0) || self->liveness.daemons.key_changes != before;
    }
}

static void leave(struct lease_manager *self) {
    struct fleet_thread *thread = &self->thread;
    for (struct error error; fleet_thread_may_linger(thread);
         clock_sleep_until(clock_monotonic() + RETRY_SECONDS)) {
        int status = fleet_connection_ensure(&thread->conn, &error);
        if (status >= 0 &&
            (status = store_delete(&thread->conn, STORE_DAEMONS, self->id.text, ANY_REVISION, &error)) == 0)
            return;
        fleet_thread_report(thread, "leaving the fleet", status, &error);
    }
    log_warning("cannot tell the fleet; it will take this daemon's cameras once it misses the heartbeats");
}

static void run(struct fleet_thread *thread) {
    struct lease_manager *self = (struct lease_manager *)thread;
    struct error error;
    for (bool has_joined = false; !thread->stopping;) {
        int status = make_round(self, &error);
        fleet_thread_report(thread, "the fleet", status, &error);
        if (status == 0 && !has_joined)
            log_info("joined the fleet '%s' as %s", thread->config.settings->text[FLEET_NAME], self->name);
        has_joined |= status == 0;
        if (status == 0 || (self->succeeded_at == 0 && self->heartbeat_due > 0))
            self->succeeded_at = clock_monotonic();
        if (status == 0)
            wait_for_change(self);
        else
            fleet_thread_sleep(thread,
                               status == -ENOTCONN || status == -EAGAIN ? RETRY_SECONDS : HEARTBEAT_SECONDS);
    }
    if (self->heartbeat_due > 0)
        leave(self);
    consumer_rewind(&self->cameras.consumer);
    consumer_rewind(&self->liveness.daemons.consumer);
}

int lease_manager_start(struct lease_manager *manager, const struct fleet_thread_config *config,
                        struct random_id id, struct error *error) {
    *manager = (struct lease_manager){.id = id};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    char made_up[sizeof manager->name];
    snprintf(made_up, sizeof made_up, "%s-%.6s", host, manager->id.text);
    const char *given = config->settings->text[FLEET_DAEMON_NAME];
    text_printable(manager->name, sizeof manager->name, *given ? given : made_up);
    lease_manager_keep_alive(manager, config->settings->capacity);
    bucket_cache_open(&manager->cameras, &manager->thread.conn, STORE_CAMERAS);
    liveness_open(&manager->liveness, &manager->thread.conn);
    return fleet_thread_start(&manager->thread, config, run, error);
}

void lease_manager_keep_alive(struct lease_manager *manager, int capacity) {
    manager->capacity = capacity;
    manager->owner_seen_at = clock_monotonic();
}

bool lease_manager_take_cameras(struct lease_manager *manager, struct name_map *cameras) {
    pthread_mutex_lock(&manager->thread.lock);
    const bool has_news = manager->has_news;
    *cameras = manager->news;
    manager->news = (struct name_map){0};
    manager->has_news = false;
    pthread_mutex_unlock(&manager->thread.lock);
    return has_news;
}

void lease_manager_renew(struct lease_manager *manager, const char *name, uint64_t epoch) {
    pthread_mutex_lock(&manager->thread.lock);
    uint64_t *ending = name_map_ensure(&manager->renewals, name, sizeof *ending);
    if (ending)
        *ending = epoch;
    pthread_mutex_unlock(&manager->thread.lock);
}

void lease_manager_close(struct lease_manager *manager) {
    fleet_thread_close(&manager->thread);
    bucket_cache_close(&manager->cameras);
    liveness_close(&manager->liveness);
    leased_cameras_clear(&manager->leased);
    leased_cameras_clear(&manager->news);
    name_map_clear(&manager->renewals, NULL);
}
