/* libFuzzer's target for the wire decoder. Any field that decodes must survive encoding unchanged. */
#include "client/message.h"
#include "fuzz/targets.h"
#include "wire/field_codec.h"

#include <stdlib.h>

static uint8_t *encode_again(uint8_t *body, size_t *size) {
    struct field field;
    struct error error;
    if (wire_field_decode(body, *size, &field, &error) < 0)
        abort();
    *size = wire_field_size(&field);
    uint8_t *encoded = malloc(*size);
    wire_field_encode(&field, encoded);
    return encoded;
}

static void check_field(mvec_message *message) {
    size_t size = message->prefix.size;
    uint8_t *once = encode_again(message->body, &size);
    size_t first_size = size;
    uint8_t *twice = encode_again(once, &size);
    if (size != first_size || size > message->prefix.size || memcmp(once, twice, size) != 0)
        abort();
    free(once);
    free(twice);
}

static void check_parcel(const mvec_message *message) {
    for (int i = 0; i < mvec_message_field_count(message); i++) {
        const mvec_field *field = mvec_message_field_at(message, i);
        const uint32_t *sad = mvec_field_sad(field);
        if (sad && (const uint8_t *)(sad + (size_t)field->cols * (size_t)field->rows) >
                       message->body + message->prefix.size)
            abort();
    }
}

/* The input is a kind in one byte, and a body. The prefix is made here, or most mutations would break it. */
bool fuzz_wire(const uint8_t *data, size_t size) {
    mvec_message *message = NULL;
    if (mvec_message_decode(data, size, &message) == 0)
        mvec_message_free(message);
    if (!size)
        return false;
    uint8_t *bytes = malloc(WIRE_PREFIX_BYTES + size - 1);
    wire_prefix_put(bytes, size - 1, data[0]);
    memcpy(bytes + WIRE_PREFIX_BYTES, data + 1, size - 1);
    bool understood = false;
    if (mvec_message_decode(bytes, WIRE_PREFIX_BYTES + size - 1, &message) == 0) {
        if (mvec_message_type(message) == MVEC_FIELD)
            check_field(message);
        else if (data[0] == WIRE_PARCEL)
            check_parcel(message);
        else if (mvec_message_json(message) && strlen(mvec_message_json(message)) != size - 1)
            abort();
        understood = data[0] == WIRE_PARCEL ? mvec_message_field_count(message) > 0
                                            : mvec_message_type(message) != MVEC_OTHER;
        mvec_message_free(message);
    }
    free(bytes);
    return understood;
}
