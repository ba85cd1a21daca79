#include "daemon/socket/request_reader.h"

#include "wire/message.h"

enum { READ_BYTES = 4096, KEPT_OF_LARGE_PARCEL = WIRE_MAX_REQUEST_BYTES + WIRE_ALIGNMENT };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static uv_buf_t room_in_parcel(const struct request_reader *self) {
    if (self->parcel_received < self->parcel_kept)
        return (uv_buf_t){(char *)self->parcel + self->parcel_received,
                          self->parcel_kept - self->parcel_received};
    static char discarded[64 * 1024];
    return (uv_buf_t){discarded, smaller(sizeof discarded, self->parcel_size - self->parcel_received)};
}

uv_buf_t request_reader_room(struct request_reader *request_reader) {
    if (request_reader->parcel)
        return room_in_parcel(request_reader);
    if (request_reader->used) {
        request_reader->size -= request_reader->used;
        memmove(request_reader->bytes, request_reader->bytes + request_reader->used, request_reader->size);
        request_reader->used = 0;
    }
    if (request_reader->size == request_reader->capacity) {
        size_t capacity = 2 * request_reader->size + READ_BYTES;
        uint8_t *bytes = realloc(request_reader->bytes, capacity);
        if (bytes) {
            holding_charge(request_reader->holding, (int64_t)(capacity - request_reader->capacity));
            request_reader->bytes = bytes;
            request_reader->capacity = capacity;
        }
    }
    return (uv_buf_t){(char *)request_reader->bytes + request_reader->size,
                      request_reader->capacity - request_reader->size};
}

void request_reader_fill(struct request_reader *request_reader, size_t count) {
    if (request_reader->parcel)
        request_reader->parcel_received += count;
    else
        request_reader->size += count;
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

static void begin_parcel(struct request_reader *self, size_t size, const char **mistake) {
    self->parcel_size = size;
    self->parcel_kept = size > KEPT_OF_LARGE_PARCEL + WIRE_MAX_DATA_BYTES ? KEPT_OF_LARGE_PARCEL : size;
    if (account_check(self->holding->account, (int64_t)self->parcel_kept, "", &(struct error){0}) < 0)
        self->parcel_kept = smaller(size, READ_BYTES);
    self->parcel = malloc(self->parcel_kept + 1);
    if (!self->parcel) {
        *mistake = "a request is too large for the daemon's memory";
        return;
    }
    holding_charge(self->holding, (int64_t)self->parcel_kept);
    self->used += WIRE_PREFIX_BYTES;
    self->parcel_received = smaller(size, self->size - self->used);
    memcpy(self->parcel, self->bytes + self->used, smaller(self->parcel_received, self->parcel_kept));
    self->used += self->parcel_received;
}

static bool take_parcel(struct request_reader *self, struct request *request, const char **mistake) {
    if (self->parcel_received < self->parcel_size)
        return false;
    request->storage = self->parcel;
    self->parcel = NULL;
    holding_charge(self->holding, -(int64_t)self->parcel_kept);
    size_t text_size = strnlen((const char *)request->storage, self->parcel_kept);
    if (!parse(request->storage, text_size, request, mistake))
        return false;
    if (wire_data_offset(text_size) > self->parcel_size) {
        *mistake = "a parcel's JSON is not followed by zeros up to a multiple of 8 bytes";
        return false;
    }
    request->data_size = self->parcel_size - wire_data_offset(text_size);
    if (request->data_size <= WIRE_MAX_DATA_BYTES && self->parcel_kept == self->parcel_size)
        request->data = request->storage + wire_data_offset(text_size);
    return true;
}

bool request_reader_take(struct request_reader *request_reader, struct request *request,
                         const char **mistake) {
    *request = (struct request){0};
    *mistake = NULL;
    if (request_reader->parcel)
        return take_parcel(request_reader, request, mistake);
    if (request_reader->size - request_reader->used < WIRE_PREFIX_BYTES)
        return false;
    const uint8_t *message = request_reader->bytes + request_reader->used;
    const struct wire_prefix prefix = wire_prefix_get(message);
    if (prefix.kind == WIRE_PARCEL) {
        begin_parcel(request_reader, prefix.size, mistake);
        return !*mistake && take_parcel(request_reader, request, mistake);
    }
    if (prefix.kind != WIRE_JSON) {
        *mistake = "a message is of an unknown kind";
        return false;
    }
    if (prefix.size <= WIRE_MAX_REQUEST_BYTES &&
        prefix.size > request_reader->size - request_reader->used - WIRE_PREFIX_BYTES)
        return false;
    if (!parse(message + WIRE_PREFIX_BYTES, prefix.size, request, mistake))
        return false;
    request_reader->used += WIRE_PREFIX_BYTES + prefix.size;
    return true;
}

void request_free(struct request *request) {
    json_decref(request->json);
    free(request->storage);
}

void request_reader_free(struct request_reader *request_reader) {
    const size_t held = request_reader->capacity + (request_reader->parcel ? request_reader->parcel_kept : 0);
    if (held)
        holding_charge(request_reader->holding, -(int64_t)held);
    free(request_reader->bytes);
    free(request_reader->parcel);
}
