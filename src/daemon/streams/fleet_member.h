/* The daemon's part in a fleet: runs the cameras that it holds leases for, and hands its streams' events and
 * fields to the threads that talk to NATS. A build without NATS links fleet_member_absent.c instead. The
 * loop's thread, except where it says otherwise. */
#pragma once

#include "daemon/job_queue.h"
#include "daemon/streams/stream_table.h"
#include "fleet/settings.h"

struct fleet_member;

struct fleet_member_stats {
    bool in_touch;
    int capacity, cameras, unassigned;
    uint64_t events_waiting, events_lost, fields_lost;
};

/* Finds the mistakes that can be found without connecting. */
int fleet_member_check(const struct fleet_settings *settings, struct error *error);

/* All but the settings must outlast the member. */
struct fleet_member_config {
    const struct fleet_settings *settings;
    uv_loop_t *loop;
    struct stream_table *streams;
    struct job_queue *changing, *reporting;
    const struct stream_options *defaults;     /* which belong to the jobs that change streams */
    json_t *(*describe_daemon)(void *context); /* as `status` does, in a job that reports */
    void *context;
};

/* Call it before any stream starts. If `*member` is set after a failure, it must still leave and be closed.
 */
int fleet_member_open(const struct fleet_member_config *config, struct fleet_member **member,
                      struct error *error);

/* In a job that changes streams. Gives each camera the new defaults, and another try if it has failed. */
void fleet_member_reload(struct fleet_member *member, int capacity, const struct stream_changes *changes);

/* In such a job too. Lays the options over those in the camera's record. Fails with -EINVAL or -EIO. */
int fleet_member_store_changes(struct fleet_member *member, const char *name, json_t *changes,
                               struct error *error);

/* Has the camera start again, in an epoch after that one. */
void fleet_member_restart(struct fleet_member *member, const char *name, uint64_t epoch);

struct fleet_member_stats fleet_member_stats(struct fleet_member *member);

/* Its entry in the reply to `status`. */
json_t *fleet_member_describe(struct fleet_member *member);

/* Once the streams are cancelled: sends their last events, and leaves. It keeps the loop running until then.
 */
void fleet_member_leave(struct fleet_member *member);

enum leaving { LEAVING_GOES_ON, LEAVING_IS_DONE, LEAVING_IS_GIVEN_UP };

enum leaving fleet_member_check_leaving(struct fleet_member *member);

/* After the loop has ended. */
void fleet_member_close(struct fleet_member *member);
