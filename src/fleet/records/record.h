/* A key of the cameras' or the daemons' bucket, parsed. docs/fleet.md describes the JSON. Any thread. */
#pragma once

#include "base/stream_name.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define CAMERA_KIND "camera"
#define LEASE_KIND "lease"
/* It holds the highest epoch of the leases that have been erased. */
#define FLOOR_KEY "epoch_floor"

/* Any reader of JSON holds whole numbers up to here. */
#define MAX_EPOCH (UINT64_C(1) << 53)

/* A key that is absent, deleted or unknown has no kind. */
enum record_kind { RECORD_NONE, RECORD_CAMERA, RECORD_LEASE, RECORD_FLOOR, RECORD_HEARTBEAT };

struct record {
    enum record_kind kind;
    uint64_t revision;             /* 0 if the key has never been written */
    double time;                   /* by the server's clock */
    char name[MAX_NAME_BYTES + 1]; /* the camera's, or in a heartbeat the daemon's label */

    json_t *camera;          /* stays JSON, as its options are passed on like those of a request */
    uint64_t first_revision; /* of the camera, before any of its options were set */

    uint64_t epoch; /* of a lease or the floor */
    uint64_t camera_revision;
    char daemon[MAX_NAME_BYTES + 1]; /* the id of the lease's owner, or empty */

    int capacity;
    bool ready, heeds_floor;
};

/* Both take a record that has only its revision and time, and leave it so if `value` is NULL. */
void record_parse_camera_key(struct record *record, const char *key, json_t *value);
void record_parse_heartbeat(struct record *record, const json_t *value);

void record_release(void *record);
