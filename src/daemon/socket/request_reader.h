/* The bytes from one client, cut into requests. No I/O; one thread. */
#pragma once

#include "daemon/socket/budget.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct request {
    json_t *json;
    /* What came after the JSON, in a parcel. Whoever wants it for longer takes `storage`, and frees it. */
    uint8_t *storage;
    const uint8_t *data; /* NULL if there is none, or more than a limit or the budget allows */
    size_t data_size;
};

struct request_reader {
    struct holding *holding; /* set this, and zero the rest */
    uint8_t *bytes;
    size_t used, size, capacity;
    /* A parcel is read into memory of its own, so that its frame is not copied again. Of one that is too
     * large, only the start is kept. */
    uint8_t *parcel;
    size_t parcel_size, parcel_kept, parcel_received;
};

/* Where to read next, and how much was read there. The room is empty if memory is short. */
uv_buf_t request_reader_room(struct request_reader *request_reader);
void request_reader_fill(struct request_reader *request_reader, size_t count);

/* Returns false if no request is whole, or with `*mistake` set if no more can be read. */
bool request_reader_take(struct request_reader *request_reader, struct request *request,
                         const char **mistake);

void request_free(struct request *request);
void request_reader_free(struct request_reader *request_reader);
