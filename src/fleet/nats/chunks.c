#include "fleet/nats/chunks.h"

#include "base/integer.h"
#include "wire/message.h"

/* The headers count towards the server's limit. Larger chunks than these would hold up its other clients. */
enum { HEADER_BYTES = 192, MAX_CHUNK_BYTES = 1024 * 1024 };

enum header { EPOCH, SEQUENCE, OFFSET, SIZE, HEADERS };

static const char *const header_names[HEADERS] = {"Mvec-Epoch", "Mvec-Sequence", "Mvec-Offset", "Mvec-Size"};

static natsStatus send_chunk(struct fleet_connection *conn, const char *subject, const uint64_t *headers,
                             const uint8_t *bytes, size_t size) {
    natsMsg *chunk = NULL;
    natsStatus status = natsMsg_Create(&chunk, subject, NULL, (const char *)bytes, (int)size);
    for (enum header header = 0; !status && header < HEADERS; header++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, headers[header]);
        status = natsMsgHeader_Set(chunk, header_names[header], number);
    }
    if (!status)
        status = natsConnection_PublishMsg(conn->nats, chunk);
    natsMsg_Destroy(chunk);
    return status;
}

int chunks_send(struct fleet_connection *conn, const char *subject, struct chunk_label label,
                const uint8_t *bytes, size_t size, struct error *error) {
    const int64_t limit = natsConnection_GetMaxPayload(conn->nats);
    const size_t room = (size_t)max_int(
        HEADER_BYTES, (limit < MAX_CHUNK_BYTES ? (int)limit : MAX_CHUNK_BYTES) - HEADER_BYTES);
    natsStatus status = NATS_OK;
    for (size_t offset = 0; !status && offset < size; offset += room)
        status = send_chunk(conn, subject, (uint64_t[]){label.epoch, label.sequence, offset, size},
                            bytes + offset, size - offset < room ? size - offset : room);
    return fleet_connection_result(conn, status, 0, "publish", error);
}

static uint64_t header_of(natsMsg *chunk, enum header header) {
    const char *text = NULL;
    return natsMsgHeader_Get(chunk, header_names[header], &text) ? 0 : strtoull(text, NULL, 10);
}

struct chunk_label chunk_label(natsMsg *chunk) {
    return (struct chunk_label){header_of(chunk, EPOCH), header_of(chunk, SEQUENCE)};
}

bool reassembly_add(struct reassembly *reassembly, natsMsg *chunk) {
    const struct chunk_label label = chunk_label(chunk);
    const uint64_t offset = header_of(chunk, OFFSET);
    const uint64_t size = header_of(chunk, SIZE);
    const size_t length = (size_t)natsMsg_GetDataLength(chunk);
    if (!offset) {
        reassembly_clear(reassembly);
        if (size && size <= WIRE_MAX_MESSAGE_BYTES)
            *reassembly = (struct reassembly){.label = label, .bytes = malloc(size), .size = size};
    }
    if (!reassembly->bytes || label.epoch != reassembly->label.epoch ||
        label.sequence != reassembly->label.sequence || offset != reassembly->filled ||
        length > reassembly->size - reassembly->filled) {
        reassembly_clear(reassembly);
        return false;
    }
    memcpy(reassembly->bytes + offset, natsMsg_GetData(chunk), length);
    reassembly->filled += length;
    return reassembly->filled == reassembly->size;
}

void reassembly_clear(struct reassembly *reassembly) {
    free(reassembly->bytes);
    memset(reassembly, 0, sizeof *reassembly);
}
