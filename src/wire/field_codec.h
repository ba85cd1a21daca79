/* A field as the body of a message, and back. No I/O; any thread. */
#pragma once

#include "base/error.h"
#include "base/field.h"

enum field_form { FORM_VECTORS, FORM_OBJECTS, FORM_BOTH, FIELD_FORMS };

/* The first form has the objects only if the stream's options say so, and the second has no planes. */
static inline struct field wire_field_in_form(struct field field, enum field_form form) {
    if (form == FORM_OBJECTS)
        field.planes = (struct field_planes){0};
    field.lists_objects |= form == FORM_BOTH;
    return field;
}

size_t wire_field_size(const struct field *field);

/* `body` has room for wire_field_size(). */
void wire_field_encode(const struct field *field, uint8_t *body);

/* `body` is aligned to 8 bytes, and `field` points into it. */
int wire_field_decode(uint8_t *body, size_t size, struct field *field, struct error *error);
