/* The framing of docs/protocol.md: a size, a kind, and a body. No I/O; any thread. */
#pragma once

#include <endian.h>
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIRE_VERSION = 1,
    WIRE_PREFIX_BYTES = 8,
    WIRE_ALIGNMENT = 8,
    WIRE_MAX_REQUEST_BYTES = 1024 * 1024,
    WIRE_MAX_DATA_BYTES = 64 * 1024 * 1024,
    WIRE_MAX_MESSAGE_BYTES = 128 * 1024 * 1024,
    WIRE_MAX_PLANE_BYTES = WIRE_MAX_MESSAGE_BYTES - 1024 * 1024, /* in all of a stream's field */
};

/* A parcel is JSON, at least one zero, and then aligned data. */
enum wire_kind { WIRE_PADDING = 0, WIRE_JSON = 1, WIRE_FIELD = 2, WIRE_PARCEL = 3, WIRE_PICTURE = 4 };

struct wire_prefix {
    uint32_t size; /* of the body */
    uint32_t kind;
};

static inline uint32_t wire_get32(const uint8_t *bytes) {
    uint32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static inline void wire_put32(uint8_t *bytes, uint32_t value) {
    value = htole32(value);
    memcpy(bytes, &value, sizeof value);
}

static inline struct wire_prefix wire_prefix_get(const uint8_t *bytes) {
    return (struct wire_prefix){wire_get32(bytes), wire_get32(bytes + 4)};
}

static inline void wire_prefix_put(uint8_t *bytes, size_t size, enum wire_kind kind) {
    wire_put32(bytes, (uint32_t)size);
    wire_put32(bytes + 4, kind);
}

static inline size_t wire_data_offset(size_t text_size) {
    return (text_size / WIRE_ALIGNMENT + 1) * WIRE_ALIGNMENT;
}

/* The size of a message of JSON or a parcel, up to where its data would start. */
static inline size_t wire_head_size(enum wire_kind kind, size_t text_size) {
    return WIRE_PREFIX_BYTES + (kind == WIRE_PARCEL ? wire_data_offset(text_size) : text_size);
}

static inline void wire_head_put(uint8_t *bytes, enum wire_kind kind, const char *text, size_t text_size,
                                 size_t data_size) {
    size_t size = wire_head_size(kind, text_size) - WIRE_PREFIX_BYTES;
    wire_prefix_put(bytes, size + data_size, kind);
    memcpy(bytes + WIRE_PREFIX_BYTES, text, text_size);
    memset(bytes + WIRE_PREFIX_BYTES + text_size, 0, size - text_size);
}
