#include "fleet/member/lease_manager.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/member/assignment.h"
#include "fleet/member/lease_expiry.h"
#include "fleet/records/cameras.h"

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
    struct record nothing = {0};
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
        "{ss si sb sb}", "name", self->name, "capacity", (int)self->capacity, HEEDS_FLOOR_KEY, true, "ready",
        self->has_rights && (self->succeeded_at == 0 || now - self->succeeded_at < UNREADY_SECONDS));
    int status = store_write(&self->thread.conn, STORE_DAEMONS, self->id.text, record, ANY_REVISION, error);
    self->is_set_up = status == 0; /* the servers may have come back empty */
    if (status == 0)
        self->heartbeat_due = now + HEARTBEAT_SECONDS;
    return status;
}

/* A camera whose secret cannot be read yet is left out, and the others are not held up. */
static int announce(struct lease_manager *self, const json_t *names, struct error *error) {
    json_t *leased = json_object();
    int status = 0;
    bool complete = leased;
    bool changed = !self->leased;
    const double deadline = clock_monotonic() + HEARTBEAT_SECONDS;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const json_t *record = bucket_cache_get(&self->cameras, subject_key(CAMERA_KIND, name).text).value;
        const json_int_t epoch = (json_int_t)lease_get(&self->cameras, name).epoch;
        json_t *camera = json_incref(json_object_get(self->leased, name));
        if (json_integer_value(json_object_get(camera, "epoch")) != epoch) {
            json_decref(camera);
            camera = NULL;
            const bool must_wait =
                json_object_get(record, "secret") && (status < 0 || clock_monotonic() > deadline);
            int defined = must_wait ? status : camera_define(&self->thread.conn, record, &camera, error);
            status = defined < 0 ? defined : status;
            complete &= !camera || json_object_set_new(camera, "epoch", json_integer(epoch)) == 0;
            changed = true;
        }
        complete &= !camera || json_object_set_new(leased, name, camera) == 0;
    }
    if (complete && (changed || json_object_size(leased) != json_object_size(self->leased))) {
        json_decref(self->leased);
        self->leased = json_incref(leased);
        pthread_mutex_lock(&self->thread.lock);
        json_decref(self->news);
        self->news = json_deep_copy(leased);
        pthread_mutex_unlock(&self->thread.lock);
        self->thread.config.notify(self->thread.config.context);
    }
    json_decref(leased);
    return complete ? status : FAIL_NO_MEMORY(error);
}

/* Whoever has lost a race will see that in the next round. */
static int pass_leases(struct lease_manager *self, const json_t *names, const char *daemon,
                       struct error *error) {
    const double deadline = clock_monotonic() + WRITING_SECONDS;
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(names) && clock_monotonic() < deadline; i++)
        status = lease_pass(&self->cameras, json_string_value(json_array_get(names, i)), daemon, error);
    return status == -ESTALE ? 0 : status;
}

/* A wish is for an epoch, and is over once the camera is no longer ours in that one. */
static json_t *list_renewals(struct lease_manager *self) {
    json_t *names = json_array();
    const char *name = NULL;
    json_t *epoch = NULL;
    void *next = NULL;
    pthread_mutex_lock(&self->thread.lock);
    json_object_foreach_safe(self->renewals, next, name, epoch) {
        if (json_equal(epoch, json_object_get(json_object_get(self->leased, name), "epoch")))
            json_array_append_new(names, json_string(name));
        else
            json_object_del(self->renewals, name);
    }
    pthread_mutex_unlock(&self->thread.lock);
    return names;
}

static int act(struct lease_manager *self, bool may_give, struct error *error) {
    struct assignment assignment;
    int status = assignment_make(&assignment, &self->cameras, &self->liveness, self->id.text, error);
    self->unassigned = assignment.unassigned;
    if (status == 0)
        status = announce(self, assignment.held, error);
    if (status == 0)
        status = pass_leases(self, assignment.to_take, self->id.text, error);
    if (status == 0 && may_give)
        status = pass_leases(self, assignment.to_give, NULL, error);
    json_t *renewals = status == 0 && !json_array_size(assignment.to_give) ? list_renewals(self) : NULL;
    if (renewals)
        status = pass_leases(self, renewals, self->id.text, error);
    json_decref(renewals);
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
    self->expiry_due = clock_monotonic() + (is_refused ? REFUSED_EXPIRY_SECONDS : EXPIRY_SECONDS);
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
    *manager = (struct lease_manager){.id = id, .renewals = json_object()};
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

json_t *lease_manager_take_cameras(struct lease_manager *manager) {
    pthread_mutex_lock(&manager->thread.lock);
    json_t *news = manager->news;
    manager->news = NULL;
    pthread_mutex_unlock(&manager->thread.lock);
    return news;
}

void lease_manager_renew(struct lease_manager *manager, const char *name, uint64_t epoch) {
    pthread_mutex_lock(&manager->thread.lock);
    json_object_set_new(manager->renewals, name, json_integer((json_int_t)epoch));
    pthread_mutex_unlock(&manager->thread.lock);
}

void lease_manager_close(struct lease_manager *manager) {
    fleet_thread_close(&manager->thread);
    bucket_cache_close(&manager->cameras);
    liveness_close(&manager->liveness);
    json_decref(manager->leased);
    json_decref(manager->news);
    json_decref(manager->renewals);
}
