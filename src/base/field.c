#include "base/field.h"

#include <stdlib.h>

int field_planes_alloc(struct field_planes *planes, size_t blocks, struct error *error) {
    planes->vectors = calloc(blocks, sizeof *planes->vectors);
    planes->sad = calloc(blocks, sizeof *planes->sad);
    return planes->vectors && planes->sad ? 0 : FAIL_NO_MEMORY(error);
}

void field_planes_free(struct field_planes *planes) {
    free(planes->vectors);
    free(planes->sad);
    *planes = (struct field_planes){0};
}
