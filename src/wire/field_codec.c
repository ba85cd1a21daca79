#include "wire/field_codec.h"

#include "base/integer.h"
#include "wire/message.h"

#include <stdbool.h>

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "planes are used where they lie, with no swapping");

enum header_offset {
    AT_HEADER_SIZE = 0,
    AT_FLAGS = 4,
    AT_EPOCH = 8,
    AT_FRAME = 16,
    AT_REF = 24,
    AT_DROPPED = 32,
    AT_PTS = 40,
    AT_REF_PTS = 48,
    AT_TIME = 56,
    AT_WIDTH = 64,
    AT_HEIGHT = 68,
    AT_ROTATION = 72,
    AT_BLOCK = 76,
    AT_COLS = 80,
    AT_ROWS = 84,
    AT_CAPTURE_TIME = 88,
    AT_DECODED_TIME = 96,
    AT_CAMERA = 104,
    HEADER_BYTES = 136,
};

enum { FLAG_SUSPECT = 1, FLAG_CUT = 2, FLAG_CUT_UNKNOWN = 4 };

enum { TAG_BYTES = 4, PLANE_PREFIX_BYTES = 8, ALIGNMENT = 8, MAX_DIMENSION = 65535 };

/* Where each number of the header lies in a struct field. */
static const struct {
    size_t wire, member, size;
} numbers[] = {
    {AT_EPOCH, offsetof(struct field, epoch), 8},
    {AT_FRAME, offsetof(struct field, frame), 8},
    {AT_REF, offsetof(struct field, ref), 8},
    {AT_DROPPED, offsetof(struct field, dropped), 8},
    {AT_PTS, offsetof(struct field, pts), 8},
    {AT_REF_PTS, offsetof(struct field, ref_pts), 8},
    {AT_TIME, offsetof(struct field, time), 8},
    {AT_WIDTH, offsetof(struct field, width), 4},
    {AT_HEIGHT, offsetof(struct field, height), 4},
    {AT_ROTATION, offsetof(struct field, rotation), 4},
    {AT_BLOCK, offsetof(struct field, block), 4},
    {AT_COLS, offsetof(struct field, cols), 4},
    {AT_ROWS, offsetof(struct field, rows), 4},
    {AT_CAPTURE_TIME, offsetof(struct field, capture_time), 8},
    {AT_DECODED_TIME, offsetof(struct field, decoded_time), 8},
    {AT_CAMERA, offsetof(struct field, camera), 32},
};

struct tagged_plane {
    const char *tag;
    const void *data;
    size_t size;
};

static const struct {
    const char *tag;
    enum field_plane plane;
} block_planes[] = {{"VECS", PLANE_VECTORS},  {"SADS", PLANE_SAD},        {"CONF", PLANE_CONFIDENCE},
                    {"ACTV", PLANE_ACTIVITY}, {"FINE", PLANE_REMAINDERS}, {"OCCL", PLANE_OCCLUSION}};

enum { MAX_PLANES = 4 + COUNT_OF(block_planes), OBJECT_BYTES = 40 };

_Static_assert(sizeof(struct field_object) == OBJECT_BYTES, "objects are used where they lie");

static int list_planes(const struct field *field, struct tagged_plane *planes) {
    size_t blocks = field_blocks(field);
    int count = 0;
    planes[count++] = (struct tagged_plane){"NAME", field->stream, strlen(field->stream) + 1};
    const struct field_objects *objects = &field->objects;
    if (objects->list && (field->lists_objects || !field->planes.vectors)) {
        planes[count++] = (struct tagged_plane){"OBJS", objects->list, (size_t)objects->count * OBJECT_BYTES};
        planes[count++] = (struct tagged_plane){"ZONS", objects->zone_names, objects->zone_names_size};
    }
    if (field->block_height)
        planes[count++] = (struct tagged_plane){"BLKH", &field->block_height, sizeof field->block_height};
    for (size_t i = 0; i < COUNT_OF(block_planes); i++) {
        const enum field_plane plane = block_planes[i].plane;
        if (field->planes.all[plane])
            planes[count++] = (struct tagged_plane){block_planes[i].tag, field->planes.all[plane],
                                                    blocks * plane_entry_bytes((int)plane)};
    }
    return count;
}

size_t wire_field_size(const struct field *field) {
    struct tagged_plane planes[MAX_PLANES];
    size_t size = HEADER_BYTES;
    for (int i = 0, count = list_planes(field, planes); i < count; i++)
        size += PLANE_PREFIX_BYTES + align_up(planes[i].size, ALIGNMENT);
    return size;
}

void wire_field_encode(const struct field *field, uint8_t *body) {
    wire_put32(body + AT_HEADER_SIZE, HEADER_BYTES);
    wire_put32(body + AT_FLAGS, (field->suspect ? FLAG_SUSPECT : 0) | (field->cut ? FLAG_CUT : 0) |
                                    (field->cut_unknown ? FLAG_CUT_UNKNOWN : 0));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        memcpy(body + numbers[i].wire, (const char *)field + numbers[i].member, numbers[i].size);
    body += HEADER_BYTES;
    struct tagged_plane planes[MAX_PLANES];
    for (int i = 0, count = list_planes(field, planes); i < count; i++) {
        size_t size = planes[i].size;
        size_t padded = align_up(size, ALIGNMENT);
        memcpy(body, planes[i].tag, TAG_BYTES);
        wire_put32(body + TAG_BYTES, (uint32_t)size);
        body += PLANE_PREFIX_BYTES;
        memcpy(body, planes[i].data, size);
        memset(body + size, 0, padded - size);
        body += padded;
    }
}

static bool grid_is_sound(const struct field *field) {
    const int sizes[] = {field->width, field->height, field->block};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] < 1 || sizes[i] > MAX_DIMENSION)
            return false;
    return field->cols == divide_up(field->width, field->block) && field->rows >= 1 &&
           field->rows <= field->height;
}

static bool rows_are_sound(const struct field *field) {
    return field->block_height >= 0 && field->block_height <= MAX_DIMENSION &&
           field->rows == divide_up(field->height, field->block_height ? field->block_height : field->block);
}

/* Returns false if a known plane has the wrong size. Unknown ones are skipped. */
static bool adopt_plane(struct field *field, const uint8_t *tag, void *data, size_t size) {
    if (!memcmp(tag, "NAME", TAG_BYTES)) {
        field->stream = data;
        return size && field->stream[size - 1] == '\0';
    }
    for (size_t i = 0; i < COUNT_OF(block_planes); i++) {
        if (!memcmp(tag, block_planes[i].tag, TAG_BYTES)) {
            field->planes.all[block_planes[i].plane] = data;
            return size == field_blocks(field) * plane_entry_bytes((int)block_planes[i].plane);
        }
    }
    if (!memcmp(tag, "BLKH", TAG_BYTES)) {
        field->block_height = size == sizeof(uint32_t) ? (int)wire_get32(data) : 0;
        return field->block_height;
    }
    if (!memcmp(tag, "OBJS", TAG_BYTES)) {
        field->lists_objects = true;
        field->objects.list = data;
        field->objects.count = (int)(size / OBJECT_BYTES);
        return size % OBJECT_BYTES == 0;
    }
    if (!memcmp(tag, "ZONS", TAG_BYTES)) {
        field->objects.zone_names = data;
        field->objects.zone_names_size = size;
        return size && field->objects.zone_names[size - 1] == '\0';
    }
    return true;
}

int wire_field_decode(uint8_t *body, size_t size, struct field *field, struct error *error) {
    size_t offset = size < HEADER_BYTES ? 0 : wire_get32(body + AT_HEADER_SIZE);
    if (offset < HEADER_BYTES || offset > size || offset % ALIGNMENT || size % ALIGNMENT)
        return FAIL(error, EPROTO, "a field's header has the wrong size");
    const uint32_t flags = wire_get32(body + AT_FLAGS);
    *field = (struct field){
        .suspect = flags & FLAG_SUSPECT, .cut = flags & FLAG_CUT, .cut_unknown = flags & FLAG_CUT_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        memcpy((char *)field + numbers[i].member, body + numbers[i].wire, numbers[i].size);
    if (!grid_is_sound(field))
        return FAIL(error, EPROTO, "a field's grid does not fit its frame");
    while (offset < size) {
        const uint8_t *tag = body + offset;
        size_t plane_size = wire_get32(tag + TAG_BYTES);
        offset += PLANE_PREFIX_BYTES;
        if (plane_size > size - offset || !adopt_plane(field, tag, body + offset, plane_size))
            return FAIL(error, EPROTO, "a field's plane has the wrong size");
        offset += align_up(plane_size, ALIGNMENT);
    }
    if (!rows_are_sound(field))
        return FAIL(error, EPROTO, "a field's grid does not fit its frame");
    bool has_only_objects = field->objects.list;
    for (int i = 0; i < FIELD_PLANES; i++)
        has_only_objects &= !field->planes.all[i];
    if (!field->objects.list != !field->objects.zone_names)
        return FAIL(error, EPROTO, "a field has only one of its objects and their zones");
    if (!field->stream || (!has_only_objects && (!field->planes.vectors || !field->planes.sad)))
        return FAIL(error, EPROTO, "a field lacks its name, vectors or SAD");
    return 0;
}
