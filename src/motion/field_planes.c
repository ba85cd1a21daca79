#include "motion/field_planes.h"

#include <stdlib.h>

bool field_has_plane(const struct search_options *options, int plane) {
    const bool has[FIELD_PLANES] = {
        [PLANE_VECTORS] = true,
        [PLANE_SAD] = true,
        [PLANE_ACTIVITY] = options->activity,
        [PLANE_APPEARANCE] = options->appearance && !search_is_dense(options),
        [PLANE_REMAINDERS] = search_subpel(options) > QUARTERS,
        [PLANE_CONFIDENCE] = options->confidence,
        [PLANE_OCCLUSION] = options->occlusion,
    };
    return has[plane];
}

int field_planes_alloc(struct field_planes *planes, size_t blocks, const struct search_options *options,
                       struct error *error) {
    *planes = (struct field_planes){0};
    for (int i = 0; i < FIELD_PLANES; i++)
        if (field_has_plane(options, i) && !(planes->all[i] = calloc(blocks, plane_entry_bytes(i))))
            return FAIL_NO_MEMORY(error);
    return 0;
}

void field_planes_free(struct field_planes *planes) {
    for (int i = 0; i < FIELD_PLANES; i++)
        free(planes->all[i]);
    *planes = (struct field_planes){0};
}

static int height_of_block(const struct search_options *options) {
    return options->block_height ? options->block_height : options->block;
}

size_t field_blocks_for(const struct search_options *options, int width, int height) {
    return (size_t)divide_up(width, options->block) * (size_t)divide_up(height, height_of_block(options));
}

int search_field_count(const struct search_options *options) {
    return options->partitions ? PARTITION_SHAPES : options->appearance && search_is_dense(options) ? 2 : 1;
}

struct search_options search_field_options(const struct search_options *options, int field) {
    struct search_options own = *options;
    if (options->partitions) {
        own.block = partition_width(field);
        own.block_height = partition_height(field);
    } else if (field) {
        own = (struct search_options){.method = METHOD_PYRAMID,
                                      .block = 8,
                                      .range = options->range,
                                      .subpel = QUARTERS,
                                      .appearance = true,
                                      .all_corners = options->all_corners};
    }
    return own;
}

int search_results_alloc(struct field_planes *results, const struct search_options *options, int width,
                         int height, struct error *error) {
    int status = 0;
    for (int i = 0; status == 0 && i < search_field_count(options); i++) {
        const struct search_options own = search_field_options(options, i);
        status = field_planes_alloc(&results[i], field_blocks_for(&own, width, height), &own, error);
    }
    return status;
}

void search_results_free(struct field_planes *results) {
    for (int i = 0; i < MAX_JOB_FIELDS; i++)
        field_planes_free(&results[i]);
}

size_t search_result_bytes(const struct search_options *options, int width, int height) {
    size_t bytes = 0;
    for (int i = 0; i < search_field_count(options); i++) {
        const struct search_options own = search_field_options(options, i);
        for (int plane = 0; plane < FIELD_PLANES; plane++)
            bytes += field_has_plane(&own, plane)
                         ? field_blocks_for(&own, width, height) * plane_entry_bytes(plane)
                         : 0;
    }
    return bytes;
}

void search_result_describe(const struct field_planes *results, const struct search_options *options,
                            int index, int width, int height, struct field *field) {
    const struct search_options own = search_field_options(options, index);
    field->width = width;
    field->height = height;
    field->block = own.block;
    field->block_height = height_of_block(&own) == own.block ? 0 : own.block_height;
    field->cols = divide_up(width, own.block);
    field->rows = divide_up(height, height_of_block(&own));
    field->planes = results[index];
}
