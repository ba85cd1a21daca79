#include "fleet/keeper.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/assignment.h"
#include "fleet/camera_records.h"
#include "fleet/lease_expiry.h"

#include <math.h>
#include <unistd.h>

#define HEARTBEAT_SECONDS 1.0
#define GLANCE_SECONDS 0.1
#define RETRY_SECONDS 0.25
/* Then the round ends, so that heartbeats go on and cameras start while many are still to be taken. */
#define WRITING_SECONDS 0.25
#define OWNER_SILENT_SECONDS 5.0
#define UNREADY_SECONDS 3.0
/* Erasing makes every daemon read the bucket again, so it is done for many leases at a time. */
#define EXPIRY_SECONDS 5.0
#define REFUSED_EXPIRY_SECONDS 600.0

static int set_up(struct keeper *self, struct error *error) {
    int status = 0;
    for (enum store bucket = STORE_CAMERAS; status == 0 && !self->is_set_up && bucket <= STORE_DAEMONS;
         bucket++)
        status = store_ensure(&self->worker.link, bucket, error);
    self->is_set_up = status == 0;
    return status;
}

/* Or the others would keep giving up cameras for a daemon that has not the rights to take them. */
static int prove_rights(struct keeper *self, struct error *error) {
    static const char no_name[] = LEASE_KIND ".=";
    struct record nothing = {0};
    int status =
        self->is_proven ? 0 : store_read(&self->worker.link, STORE_SECRETS, no_name, &nothing, error);
    if (status == 0 && !self->is_proven)
        status = store_delete(&self->worker.link, STORE_CAMERAS, no_name, ANY_REVISION, error);
    json_decref(nothing.value);
    self->is_proven = status == 0;
    return status;
}

/* A daemon that is heard but cannot follow the records says so, or the others would wait for it to act. */
static int send_heartbeat(struct keeper *self, struct error *error) {
    const double now = clock_monotonic();
    if (now - self->owner_seen_at > OWNER_SILENT_SECONDS)
        return FAIL(error, EAGAIN, "the daemon's loop is stuck");
    json_t *record = json_pack(
        "{ss si sb sb}", "name", self->name, "capacity", (int)self->capacity, HEEDS_FLOOR_KEY, true, "ready",
        self->is_proven && (self->succeeded_at == 0 || now - self->succeeded_at < UNREADY_SECONDS));
    int status = store_write(&self->worker.link, STORE_DAEMONS, self->id.text, record, ANY_REVISION, error);
    self->is_set_up = status == 0; /* the servers may have come back empty */
    if (status == 0)
        self->heartbeat_due = now + HEARTBEAT_SECONDS;
    return status;
}

/* A camera whose secret cannot be read yet is left out, and the others are not held up. */
static int announce(struct keeper *self, const json_t *names, struct error *error) {
    json_t *holdings = json_object();
    int status = 0;
    bool complete = holdings;
    bool changed = !self->holdings;
    const double deadline = clock_monotonic() + HEARTBEAT_SECONDS;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const json_t *record = mirror_get(&self->cameras, subject_key(CAMERA_KIND, name).text).value;
        const json_int_t epoch = (json_int_t)lease_get(&self->cameras, name).epoch;
        json_t *holding = json_incref(json_object_get(self->holdings, name));
        if (json_integer_value(json_object_get(holding, "epoch")) != epoch) {
            json_decref(holding);
            holding = NULL;
            const bool must_wait =
                json_object_get(record, "secret") && (status < 0 || clock_monotonic() > deadline);
            int defined = must_wait ? status : camera_define(&self->worker.link, record, &holding, error);
            status = defined < 0 ? defined : status;
            complete &= !holding || json_object_set_new(holding, "epoch", json_integer(epoch)) == 0;
            changed = true;
        }
        complete &= !holding || json_object_set_new(holdings, name, holding) == 0;
    }
    if (complete && (changed || json_object_size(holdings) != json_object_size(self->holdings))) {
        json_decref(self->holdings);
        self->holdings = json_incref(holdings);
        pthread_mutex_lock(&self->worker.lock);
        json_decref(self->news);
        self->news = json_deep_copy(holdings);
        pthread_mutex_unlock(&self->worker.lock);
        self->worker.config.notify(self->worker.config.context);
    }
    json_decref(holdings);
    return complete ? status : FAIL_NO_MEMORY(error);
}

/* Whoever has lost a race will see that in the next round. */
static int pass_leases(struct keeper *self, const json_t *names, const char *daemon, struct error *error) {
    const double deadline = clock_monotonic() + WRITING_SECONDS;
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(names) && clock_monotonic() < deadline; i++)
        status = lease_pass(&self->cameras, json_string_value(json_array_get(names, i)), daemon, error);
    return status == -ESTALE ? 0 : status;
}

/* A wish is for an epoch, and is over once the camera is no longer ours in that one. */
static json_t *list_renewals(struct keeper *self) {
    json_t *names = json_array();
    const char *name = NULL;
    json_t *epoch = NULL;
    void *next = NULL;
    pthread_mutex_lock(&self->worker.lock);
    json_object_foreach_safe(self->renewals, next, name, epoch) {
        if (json_equal(epoch, json_object_get(json_object_get(self->holdings, name), "epoch")))
            json_array_append_new(names, json_string(name));
        else
            json_object_del(self->renewals, name);
    }
    pthread_mutex_unlock(&self->worker.lock);
    return names;
}

static int act(struct keeper *self, bool may_give, struct error *error) {
    struct assignment assignment;
    int status = assignment_make(&assignment, &self->cameras, &self->roll, self->id.text, error);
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
static void expire_leases(struct keeper *self) {
    if (clock_monotonic() < self->expiry_due)
        return;
    struct error error;
    int status = lease_expiry_run(&self->cameras, &self->roll, self->id.text, WRITING_SECONDS, &error);
    const bool is_refused = status < 0 && status != -EAGAIN && status != -ESTALE && status != -ENOENT;
    if (is_refused)
        log_warning("the leases of removed cameras stay: %s", error.text);
    self->expiry_due = clock_monotonic() + (is_refused ? REFUSED_EXPIRY_SECONDS : EXPIRY_SECONDS);
}

static int sync_cameras(struct keeper *self, struct error *error) {
    const int64_t created = self->cameras.follower.extent.created;
    int status = mirror_sync(&self->cameras, error);
    if (created && created != self->cameras.follower.extent.created)
        log_warning("NATS has lost the fleet's records; its cameras must be added again");
    return status;
}

/* The daemons are read after the cameras, so that we have heard from every lease's owner. */
static int make_round(struct keeper *self, struct error *error) {
    const bool beats = clock_monotonic() >= self->heartbeat_due;
    int status = link_ensure(&self->worker.link, error);
    if (status >= 0)
        status = set_up(self, error);
    struct error lack;
    const int proof = status == 0 ? prove_rights(self, &lack) : 0;
    if (status == 0 && beats)
        status = send_heartbeat(self, error);
    if (status == 0)
        status = sync_cameras(self, error);
    if (status == 0)
        status = mirror_sync(&self->roll.daemons, error);
    if (status == -ENOENT || proof == -ENOENT)
        self->is_set_up = false;
    if (status == 0 && beats)
        roll_count_heartbeat(&self->roll);
    if (status == 0 && !self->worker.stopping && (status = act(self, beats, error)) < 0)
        self->is_proven = false;
    if (status == 0 && proof == 0 && beats && !self->worker.stopping)
        expire_leases(self);
    if (status == 0 && proof < 0)
        *error = lack;
    return status < 0 ? status : proof;
}

static void wait_for_change(struct keeper *self) {
    const uint64_t before = self->roll.daemons.comings_and_goings;
    for (bool changed = false;
         !changed && !self->worker.stopping && clock_monotonic() < self->heartbeat_due;) {
        worker_sleep(&self->worker, fmin(GLANCE_SECONDS, fmax(0, self->heartbeat_due - clock_monotonic())));
        follower_poll(&self->roll.daemons.follower, 0);
        changed =
            follower_poll(&self->cameras.follower, 0) || self->roll.daemons.comings_and_goings != before;
    }
}

static void leave(struct keeper *self) {
    struct worker *worker = &self->worker;
    for (struct error error; worker_may_linger(worker);
         clock_sleep_until(clock_monotonic() + RETRY_SECONDS)) {
        int status = link_ensure(&worker->link, &error);
        if (status >= 0 &&
            (status = store_delete(&worker->link, STORE_DAEMONS, self->id.text, ANY_REVISION, &error)) == 0)
            return;
        worker_report(worker, "leaving the fleet", status, &error);
    }
    log_warning("cannot tell the fleet; it will take this daemon's cameras once it misses the heartbeats");
}

static void run(struct worker *worker) {
    struct keeper *self = (struct keeper *)worker;
    struct error error;
    for (bool has_joined = false; !worker->stopping;) {
        int status = make_round(self, &error);
        worker_report(worker, "the fleet", status, &error);
        if (status == 0 && !has_joined)
            log_info("joined the fleet '%s' as %s", worker->config.settings->text[FLEET_NAME], self->name);
        has_joined |= status == 0;
        if (status == 0 || (self->succeeded_at == 0 && self->heartbeat_due > 0))
            self->succeeded_at = clock_monotonic();
        if (status == 0)
            wait_for_change(self);
        else
            worker_sleep(worker,
                         status == -ENOTCONN || status == -EAGAIN ? RETRY_SECONDS : HEARTBEAT_SECONDS);
    }
    if (self->heartbeat_due > 0)
        leave(self);
    follower_rewind(&self->cameras.follower);
    follower_rewind(&self->roll.daemons.follower);
}

int keeper_start(struct keeper *keeper, const struct worker_config *config, struct random_id id,
                 struct error *error) {
    *keeper = (struct keeper){.id = id, .renewals = json_object()};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    char made_up[sizeof keeper->name];
    snprintf(made_up, sizeof made_up, "%s-%.6s", host, keeper->id.text);
    const char *given = config->settings->text[FLEET_DAEMON_NAME];
    text_printable(keeper->name, sizeof keeper->name, *given ? given : made_up);
    keeper_vouch(keeper, config->settings->capacity);
    mirror_open(&keeper->cameras, &keeper->worker.link, STORE_CAMERAS);
    roll_open(&keeper->roll, &keeper->worker.link);
    return worker_start(&keeper->worker, config, run, error);
}

void keeper_vouch(struct keeper *keeper, int capacity) {
    keeper->capacity = capacity;
    keeper->owner_seen_at = clock_monotonic();
}

json_t *keeper_take_holdings(struct keeper *keeper) {
    pthread_mutex_lock(&keeper->worker.lock);
    json_t *news = keeper->news;
    keeper->news = NULL;
    pthread_mutex_unlock(&keeper->worker.lock);
    return news;
}

void keeper_renew(struct keeper *keeper, const char *name, uint64_t epoch) {
    pthread_mutex_lock(&keeper->worker.lock);
    json_object_set_new(keeper->renewals, name, json_integer((json_int_t)epoch));
    pthread_mutex_unlock(&keeper->worker.lock);
}

void keeper_close(struct keeper *keeper) {
    worker_close(&keeper->worker);
    mirror_close(&keeper->cameras);
    roll_close(&keeper->roll);
    json_decref(keeper->holdings);
    json_decref(keeper->news);
    json_decref(keeper->renewals);
}
