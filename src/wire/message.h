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

/* Returns the whole message, prefix included, to be freed; NULL if memory is short. */
static inline uint8_t *wire_json_encode(const json_t *json, size_t *size) {
    char *text = json_dumps(json, JSON_COMPACT);
    size_t length = text ? strlen(text) : 0;
    *size = WIRE_PREFIX_BYTES + length;
    uint8_t *message = text ? malloc(*size) : NULL;
    if (message) {
        wire_prefix_put(message, length, WIRE_JSON);
        memcpy(message + WIRE_PREFIX_BYTES, text, *size - WIRE_PREFIX_BYTES);
    }
    free(text);
    return message;
}
