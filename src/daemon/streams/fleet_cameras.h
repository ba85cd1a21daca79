/* Makes the stream table match the cameras that the daemon holds leases for. A camera stops at once, and
 * starts by way of a job, as that may read its password from a file. The loop's thread. */
#pragma once

#include "daemon/job_queue.h"
#include "daemon/streams/stream_table.h"
#include "fleet/member/lease_manager.h"

struct fleet_cameras {
    struct job_queue *queue;
    struct stream_table *streams;
    const struct stream_options *defaults; /* which belong to the queue's jobs */
    struct lease_manager *leases;
    struct name_map leased;
    json_t *obstacles; /* why a camera that we hold has no served stream, by name */
};

/* Takes over the map. */
void fleet_cameras_adopt(struct fleet_cameras *cameras, const struct name_map *leased);

/* Gives those that could not start another try. */
void fleet_cameras_retry(struct fleet_cameras *cameras);

/* In a job of the queue. */
void fleet_cameras_reload(struct fleet_cameras *cameras, const struct stream_changes *changes);

void fleet_cameras_free(struct fleet_cameras *cameras);
