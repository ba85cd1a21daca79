/* The daemon's part in a fleet: runs the cameras that it holds leases for, and hands its streams' events and
 * fields to the threads that talk to NATS. The loop's thread. */
#pragma once

#include "config.h"
#include "daemon/hub.h"
#include "fleet/settings.h"

struct membership;

struct membership_vitals {
    bool in_touch;
    int capacity, cameras, unassigned;
    uint64_t events_waiting, events_lost, fields_lost;
};

/* Finds the mistakes that can be found without connecting. */
int membership_check(const struct fleet_settings *settings, struct error *error);

/* Sets the hub's membership and tap, after a failure too. Call it before any stream starts. */
int membership_open(struct hub *hub, const struct fleet_settings *settings, struct error *error);

/* Starts again each camera that has failed, or that new defaults have changed, and adds its name to
 * `changed`. Returns whether the capacity is new. */
bool membership_reload(struct membership *membership, int capacity, json_t *changed);

struct membership_vitals membership_vitals(struct membership *membership);

/* Its entry in the reply to `status`. */
json_t *membership_describe(struct membership *membership);

/* Once the streams are cancelled: sends their last events, and leaves. It keeps the loop running until then.
 */
void membership_leave(struct membership *membership);

enum leaving { LEAVING_GOES_ON, LEAVING_IS_DONE, LEAVING_IS_GIVEN_UP };

enum leaving membership_check_leaving(struct membership *membership);

/* After the loop has ended. */
void membership_close(struct membership *membership);
