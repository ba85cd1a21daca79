#include "base/field.h"

#include <stdlib.h>

int field_planes_alloc(struct field_planes *planes, size_t blocks, bool confidence, struct error *error) {
    planes->vectors = calloc(blocks, sizeof *planes->vectors);
    planes->sad = calloc(blocks, sizeof *planes->sad);
    planes->confidence = confidence ? calloc(blocks, 1) : NULL;
    return planes->vectors && planes->sad && (planes->confidence || !confidence) ? 0 : FAIL_NO_MEMORY(error);
}

void field_planes_free(struct field_planes *planes) {
    free(planes->vectors);
    free(planes->sad);
    free(planes->confidence);
    *planes = (struct field_planes){0};
}
