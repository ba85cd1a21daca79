#include "base/field.h"
#include "cli/output/print.h"
#include "wire/number_json.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The arrays are nearly all of a record, and a JSON library would spend most of its time allocating. */
enum { MAX_ENTRY_BYTES = sizeof "-2048.0625,", MAX_FRACTION_BYTES = 5 };

static char *put_whole(char *out, uint32_t value) {
    char digits[10];
    int count = 0;
    do
        digits[count++] = (char)('0' + value % 10);
    while (value /= 10);
    while (count)
        *out++ = digits[--count];
    return out;
}

static char *put_pixels(char *out, int sixteenths) {
    static const char fractions[SIXTEENTHS][8] = {"",     ".0625", ".125", ".1875", ".25",  ".3125",
                                                  ".375", ".4375", ".5",   ".5625", ".625", ".6875",
                                                  ".75",  ".8125", ".875", ".9375"};
    static const uint8_t lengths[SIXTEENTHS] = {0, 5, 4, 5, 3, 5, 4, 5, 2, 5, 4, 5, 3, 5, 4, 5};
    if (sixteenths < 0)
        *out++ = '-';
    unsigned size = (unsigned)abs(sixteenths);
    out = put_whole(out, size / SIXTEENTHS);
    memcpy(out, fractions[size % SIXTEENTHS], MAX_FRACTION_BYTES);
    return out + lengths[size % SIXTEENTHS];
}

enum array { DX, DY, SAD, CONFIDENCE, OCCLUSION, ACTIVITY };

static inline void print_array(FILE *out, const char *key, enum array array, const mvec_field *field,
                               char *buffer) {
    const struct vector *vectors = (const struct vector *)mvec_field_vectors(field);
    const struct remainder *remainders = (const struct remainder *)mvec_field_remainders(field);
    const uint32_t *words = array == ACTIVITY ? mvec_field_activity(field) : mvec_field_sad(field);
    const uint8_t *bytes = array == OCCLUSION ? mvec_field_occlusion(field) : mvec_field_confidence(field);
    char *end = buffer;
    for (int i = 0; i < field->cols * field->rows; i++) {
        if (array == DX || array == DY)
            end = put_pixels(end, sixteenths_of(vectors, remainders, (size_t)i, array == DY));
        else
            end = put_whole(end, array == CONFIDENCE || array == OCCLUSION ? bytes[i] : words[i]);
        *end++ = ',';
    }
    fprintf(out, ", \"%s\": [", key);
    fwrite(buffer, 1, (size_t)(end - buffer) - 1, out);
    fputc(']', out);
}

static json_t *seconds(double value) {
    return wire_rounded(value, 1e6);
}

static json_t *camera_of(const mvec_field *field) {
    if (isnan(field->camera.dx))
        return json_null();
    return json_pack("{so so so so}", "dx", wire_rounded(field->camera.dx, 1e3), "dy",
                     wire_rounded(field->camera.dy, 1e3), "scale", wire_rounded(field->camera.scale, 1e6),
                     "angle", wire_rounded(field->camera.angle, 1e4));
}

static json_t *object_to_json(const mvec_object *object, const mvec_field *field) {
    json_t *zones = json_array();
    for (int bit = 0; bit < 32; bit++)
        if (object->zones >> bit & 1)
            json_array_append_new(zones, json_string(mvec_field_zone(field, bit)));
    return json_pack("{sI s{si si si si} so so so so}", "id", (json_int_t)object->id, "box", "x",
                     object->box.x, "y", object->box.y, "width", object->box.width, "height",
                     object->box.height, "vx", wire_rounded(object->vx, 10), "vy",
                     wire_rounded(object->vy, 10), "age", wire_rounded(object->age, 1e3), "zones", zones);
}

json_t *objects_to_json(const mvec_field *field) {
    int count = 0;
    const mvec_object *objects = mvec_field_objects(field, &count);
    json_t *list = objects ? json_array() : NULL;
    for (int i = 0; list && i < count; i++) {
        if (json_array_append_new(list, object_to_json(&objects[i], field)) < 0) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

static int add_objects(json_t *head, const mvec_field *field) {
    return mvec_field_objects(field, &(int){0}) ? json_object_set_new(head, "objects", objects_to_json(field))
                                                : 0;
}

int print_json(FILE *out, const mvec_field *field) {
    json_t *head = json_pack(
        "{ss sI sI sI so so so so so sI sb si si si si si si sb so}", "stream", field->stream, "epoch",
        (json_int_t)field->epoch, "frame", (json_int_t)field->frame, "ref", (json_int_t)field->ref, "pts",
        seconds(field->pts), "ref_pts", seconds(field->ref_pts), "time", seconds(field->time), "capture_time",
        seconds(field->capture_time), "decoded_time", seconds(field->decoded_time), "dropped",
        (json_int_t)field->dropped, "suspect", field->suspect, "width", field->width, "height", field->height,
        "rotation", field->rotation, "block", field->block, "cols", field->cols, "rows", field->rows, "cut",
        field->cut, "camera", camera_of(field));
    char *buffer = malloc((size_t)field->cols * (size_t)field->rows * MAX_ENTRY_BYTES);
    int status = head && buffer && add_objects(head, field) == 0 ? 0 : -ENOMEM;
    if (status == 0) {
        fputc('{', out);
        json_dumpf(head, out, JSON_EMBED | WIRE_PRECISION);
        if (mvec_field_vectors(field)) {
            print_array(out, "dx", DX, field, buffer);
            print_array(out, "dy", DY, field, buffer);
            print_array(out, "sad", SAD, field, buffer);
        }
        if (mvec_field_confidence(field))
            print_array(out, "confidence", CONFIDENCE, field, buffer);
        if (mvec_field_occlusion(field))
            print_array(out, "occlusion", OCCLUSION, field, buffer);
        if (mvec_field_activity(field))
            print_array(out, "activity", ACTIVITY, field, buffer);
        fputs("}\n", out);
    }
    json_decref(head);
    free(buffer);
    return status;
}
