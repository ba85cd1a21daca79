#include "daemon/inbox.h"

#include "wire/message.h"

enum { READ_BYTES = 4096, KEPT_OF_LARGE_PARCEL = WIRE_MAX_REQUEST_BYTES + WIRE_ALIGNMENT };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static uv_buf_t room_in_parcel(const struct inbox *self) {
    if (self->parcel_received < self->parcel_kept)
        return (uv_buf_t){(char *)self->parcel + self->parcel_received,
                          self->parcel_kept - self->parcel_received};
    static char discarded[64 * 1024];
    return (uv_buf_t){discarded, smaller(sizeof discarded, self->parcel_size - self->parcel_received)};
}

uv_buf_t inbox_room(struct inbox *inbox) {
    if (inbox->parcel)
        return room_in_parcel(inbox);
    if (inbox->used) {
        inbox->size -= inbox->used;
        memmove(inbox->bytes, inbox->bytes + inbox->used, inbox->size);
        inbox->used = 0;
    }
    if (inbox->size == inbox->capacity) {
        size_t capacity = 2 * inbox->size + READ_BYTES;
        uint8_t *bytes = realloc(inbox->bytes, capacity);
        if (bytes) {
            inbox->bytes = bytes;
            inbox->capacity = capacity;
        }
    }
    return (uv_buf_t){(char *)inbox->bytes + inbox->size, inbox->capacity - inbox->size};
}

void inbox_fill(struct inbox *inbox, size_t count) {
    if (inbox->parcel)
        inbox->parcel_received += count;
    else
        inbox->size += count;
}

static bool parse(const uint8_t *text, size_t size, struct request *request, const char **mistake) {
    if (size > WIRE_MAX_REQUEST_BYTES) {
        *mistake = "a request is larger than the limit of 1 MiB";
        return false;
    }
    request->json = json_loadb((const char *)text, size, 0, NULL);
    if (!json_is_object(request->json))
        *mistake = "a request is not a JSON object";
    return !*mistake;
}

static void begin_parcel(struct inbox *self, size_t size, const char **mistake) {
    self->parcel_size = size;
    self->parcel_kept = size > KEPT_OF_LARGE_PARCEL + WIRE_MAX_DATA_BYTES ? KEPT_OF_LARGE_PARCEL : size;
    self->parcel = malloc(self->parcel_kept + 1);
    if (!self->parcel) {
        *mistake = "a request is too large for the daemon's memory";
        return;
    }
    self->used += WIRE_PREFIX_BYTES;
    self->parcel_received = smaller(size, self->size - self->used);
    memcpy(self->parcel, self->bytes + self->used, smaller(self->parcel_received, self->parcel_kept));
    self->used += self->parcel_received;
}

static bool take_parcel(struct inbox *self, struct request *request, const char **mistake) {
    if (self->parcel_received < self->parcel_size)
        return false;
    request->storage = self->parcel;
    self->parcel = NULL;
    size_t text_size = strnlen((const char *)request->storage, self->parcel_kept);
    if (!parse(request->storage, text_size, request, mistake))
        return false;
    if (wire_data_offset(text_size) > self->parcel_size) {
        *mistake = "a parcel's JSON is not followed by zeros up to a multiple of 8 bytes";
        return false;
    }
    request->data_size = self->parcel_size - wire_data_offset(text_size);
    if (request->data_size <= WIRE_MAX_DATA_BYTES)
        request->data = request->storage + wire_data_offset(text_size);
    return true;
}

bool inbox_take(struct inbox *inbox, struct request *request, const char **mistake) {
    *request = (struct request){0};
    *mistake = NULL;
    if (inbox->parcel)
        return take_parcel(inbox, request, mistake);
    if (inbox->size - inbox->used < WIRE_PREFIX_BYTES)
        return false;
    const uint8_t *message = inbox->bytes + inbox->used;
    const struct wire_prefix prefix = wire_prefix_get(message);
    if (prefix.kind == WIRE_PARCEL) {
        begin_parcel(inbox, prefix.size, mistake);
        return !*mistake && take_parcel(inbox, request, mistake);
    }
    if (prefix.kind != WIRE_JSON) {
        *mistake = "a message is of an unknown kind";
        return false;
    }
    if (prefix.size <= WIRE_MAX_REQUEST_BYTES && prefix.size > inbox->size - inbox->used - WIRE_PREFIX_BYTES)
        return false;
    if (!parse(message + WIRE_PREFIX_BYTES, prefix.size, request, mistake))
        return false;
    inbox->used += WIRE_PREFIX_BYTES + prefix.size;
    return true;
}

void request_free(struct request *request) {
    json_decref(request->json);
    free(request->storage);
}

void inbox_free(struct inbox *inbox) {
    free(inbox->bytes);
    free(inbox->parcel);
}
