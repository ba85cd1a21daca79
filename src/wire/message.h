/* The framing of docs/protocol.md: a size, a kind, and a body. No I/O; any thread. */
#pragma once

#include <endian.h>
#include <jansson.h>
#include <stdint.h>
#include <string.h>

enum {
    WIRE_VERSION = 1,
    WIRE_PREFIX_BYTES = 8,
    WIRE_MAX_REQUEST_BYTES = 1024 * 1024,
    WIRE_MAX_MESSAGE_BYTES = 128 * 1024 * 1024,
};

enum wire_kind { WIRE_JSON = 1, WIRE_FIELD = 2 };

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

/* Returns the size of the whole message, prefix included, and writes it if it fits in `capacity`. */
static inline size_t wire_json_encode(const json_t *json, uint8_t *out, size_t capacity) {
    size_t size = json_dumpb(json, NULL, 0, JSON_COMPACT);
    if (out && capacity >= WIRE_PREFIX_BYTES + size) {
        wire_prefix_put(out, size, WIRE_JSON);
        json_dumpb(json, (char *)out + WIRE_PREFIX_BYTES, size, JSON_COMPACT);
    }
    return WIRE_PREFIX_BYTES + size;
}
