#include "fleet/pieces.h"

#include "base/integer.h"
#include "wire/message.h"

/* The headers count towards the server's limit. Larger pieces than these would hold up its other clients. */
enum { HEADER_BYTES = 192, MAX_PIECE_BYTES = 1024 * 1024 };

enum header { EPOCH, SEQUENCE, OFFSET, SIZE, HEADERS };

static const char *const header_names[HEADERS] = {"Mvec-Epoch", "Mvec-Sequence", "Mvec-Offset", "Mvec-Size"};

static natsStatus send_piece(const struct link *link, const char *subject, const uint64_t *headers,
                             const uint8_t *bytes, size_t size) {
    natsMsg *piece = NULL;
    natsStatus status = natsMsg_Create(&piece, subject, NULL, (const char *)bytes, (int)size);
    for (enum header header = 0; !status && header < HEADERS; header++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, headers[header]);
        status = natsMsgHeader_Set(piece, header_names[header], number);
    }
    if (!status)
        status = natsConnection_PublishMsg(link->nats, piece);
    natsMsg_Destroy(piece);
    return status;
}

int pieces_send(const struct link *link, const char *subject, struct piece_label label, const uint8_t *bytes,
                size_t size, struct error *error) {
    const int64_t limit = natsConnection_GetMaxPayload(link->nats);
    const size_t room = (size_t)max_int(
        HEADER_BYTES, (limit < MAX_PIECE_BYTES ? (int)limit : MAX_PIECE_BYTES) - HEADER_BYTES);
    natsStatus status = NATS_OK;
    for (size_t offset = 0; !status && offset < size; offset += room)
        status = send_piece(link, subject, (uint64_t[]){label.epoch, label.sequence, offset, size},
                            bytes + offset, size - offset < room ? size - offset : room);
    return link_result(link, status, 0, "publish", error);
}

static uint64_t header_of(natsMsg *piece, enum header header) {
    const char *text = NULL;
    return natsMsgHeader_Get(piece, header_names[header], &text) ? 0 : strtoull(text, NULL, 10);
}

struct piece_label piece_label(natsMsg *piece) {
    return (struct piece_label){header_of(piece, EPOCH), header_of(piece, SEQUENCE)};
}

bool assembly_add(struct assembly *assembly, natsMsg *piece) {
    const struct piece_label label = piece_label(piece);
    const uint64_t offset = header_of(piece, OFFSET);
    const uint64_t size = header_of(piece, SIZE);
    const size_t length = (size_t)natsMsg_GetDataLength(piece);
    if (!offset) {
        assembly_clear(assembly);
        if (size && size <= WIRE_MAX_MESSAGE_BYTES)
            *assembly = (struct assembly){.label = label, .bytes = malloc(size), .size = size};
    }
    if (!assembly->bytes || label.epoch != assembly->label.epoch ||
        label.sequence != assembly->label.sequence || offset != assembly->filled ||
        length > assembly->size - assembly->filled) {
        assembly_clear(assembly);
        return false;
    }
    memcpy(assembly->bytes + offset, natsMsg_GetData(piece), length);
    assembly->filled += length;
    return assembly->filled == assembly->size;
}

void assembly_clear(struct assembly *assembly) {
    free(assembly->bytes);
    memset(assembly, 0, sizeof *assembly);
}
