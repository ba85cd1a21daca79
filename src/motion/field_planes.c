#include "motion/field_planes.h"

#include <stdlib.h>

int field_planes_alloc(struct field_planes *planes, size_t blocks, const struct search_options *options,
                       struct error *error) {
    planes->vectors = calloc(blocks, sizeof *planes->vectors);
    planes->sad = calloc(blocks, sizeof *planes->sad);
    planes->confidence = options->confidence ? calloc(blocks, 1) : NULL;
    planes->activity = options->activity ? calloc(blocks, sizeof *planes->activity) : NULL;
    planes->appearance = options->appearance ? calloc(blocks, sizeof *planes->appearance) : NULL;
    if (!planes->vectors || !planes->sad || (options->confidence && !planes->confidence) ||
        (options->activity && !planes->activity) || (options->appearance && !planes->appearance))
        return FAIL_NO_MEMORY(error);
    return 0;
}

void field_planes_free(struct field_planes *planes) {
    free(planes->vectors);
    free(planes->sad);
    free(planes->confidence);
    free(planes->activity);
    free(planes->appearance);
    *planes = (struct field_planes){0};
}

size_t field_bytes_per_block(const struct search_options *options) {
    return sizeof(struct vector) + sizeof(uint32_t) + (options->confidence ? sizeof(uint8_t) : 0) +
           (options->activity ? sizeof(uint32_t) : 0) + (options->appearance ? sizeof(struct appearance) : 0);
}
