#include "fleet/client/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/records/cameras.h"
#include "fleet/records/event_log.h"

/* An election takes up to nine seconds, and may have to be held again. */
enum { PATIENCE_SECONDS = 20, QUIET_SECONDS = 2, RETRY_MS = 200 };

int fleet_client_open(struct fleet_connection *conn, const struct fleet_settings *settings,
                      struct error *error) {
    int status = fleet_connection_open(conn, settings, FLEET_ROLE_CLIENT, error);
    if (status == 0)
        status = fleet_connection_ensure(conn, error);
    return status < 0 ? status : 0;
}

void fleet_client_close(struct fleet_connection *conn) {
    fleet_connection_close(conn);
    fleet_connection_close_library();
}

int fleet_client_retry(struct fleet_connection *conn, int (*attempt)(void *context, struct error *error),
                       void *context, struct error *error) {
    const double start = clock_monotonic();
    for (bool has_warned = false;; nats_Sleep(RETRY_MS)) {
        int status = fleet_connection_ensure(conn, error);
        if (status >= 0)
            status = attempt(context, error);
        const double waited = clock_monotonic() - start;
        if ((status != -EAGAIN && status != -ENOTCONN) || waited > PATIENCE_SECONDS)
            return status;
        if (!has_warned && waited > QUIET_SECONDS)
            log_warning("%s; still trying", error->text);
        has_warned = waited > QUIET_SECONDS;
    }
}

struct change {
    struct fleet_connection *conn;
    struct new_camera camera;
    json_t *removed;
    int (*check)(json_t *options, struct error *error);
};

static int try_adding(void *context, struct error *error) {
    struct change *change = context;
    return camera_add(change->conn, &change->camera, error);
}

static int try_abandoning(void *context, struct error *error) {
    const struct change *change = context;
    return camera_abandon(change->conn, &change->camera, error);
}

static int try_setting(void *context, struct error *error) {
    const struct change *change = context;
    return camera_change(change->conn, change->camera.name, change->camera.options, change->check, error);
}

static int try_removing(void *context, struct error *error) {
    struct change *change = context;
    return camera_remove(change->conn, change->camera.name, &change->removed, error);
}

/* The camera may have no daemon that could. */
static int try_ending_events(void *context, struct error *error) {
    const struct change *change = context;
    return event_log_end_before(change->conn, change->camera.name, UINT64_MAX, error);
}

int fleet_client_add(struct fleet_connection *conn, const char *name, const char *url, json_t *options,
                     struct error *error) {
    struct change change = {
        conn, {.name = name, .url = url, .options = options, .id = random_id()}, NULL, NULL};
    int status = fleet_client_retry(conn, try_adding, &change, error);
    struct error cause;
    if (status < 0 && change.camera.has_secret &&
        fleet_client_retry(conn, try_abandoning, &change, &cause) < 0)
        log_warning("the camera's password stays among the fleet's secrets, under the key %s: %s",
                    change.camera.id.text, cause.text);
    struct stored_value nothing = {0};
    if (status == 0 && store_read(conn, STORE_DAEMONS, "=", &nothing, &(struct error){0}) == -ENOENT)
        log_warning("the camera is added, but no daemon has joined the fleet '%s' yet",
                    conn->settings->text[FLEET_NAME]);
    json_decref(nothing.value);
    return status;
}

int fleet_client_set(struct fleet_connection *conn, const char *name, json_t *changes,
                     int (*check)(json_t *options, struct error *error), struct error *error) {
    struct change change = {conn, {.name = name, .options = changes}, NULL, check};
    return fleet_client_retry(conn, try_setting, &change, error);
}

int fleet_client_remove(struct fleet_connection *conn, const char *name, struct error *error) {
    struct change change = {.conn = conn, .camera.name = name};
    int status = fleet_client_retry(conn, try_removing, &change, error);
    struct error cause;
    int ended = status == 0 ? fleet_client_retry(conn, try_ending_events, &change, &cause) : 0;
    if (ended < 0 && ended != -ENOENT)
        log_warning("the camera is removed, but its events may lack an end: %s", cause.text);
    json_decref(change.removed);
    return status;
}
