#include "motion/filter_plan.h"

#include "motion/plan.h"

static struct plane_shape shape_of(const struct frame_format *format, int plane) {
    struct plane_shape shape = {.width = frame_plane_width(format, plane),
                                .height = frame_plane_height(format, plane),
                                .shift_x = plane ? format->shift_x : 0,
                                .shift_y = plane ? format->shift_y : 0};
    shape.pitch = tile_columns(&shape) * TILE + 2 * FILTER_BORDER;
    shape.rows = tile_rows(&shape) * TILE + 2 * FILTER_BORDER;
    return shape;
}

/* Returns pixel (0, 0) of an array that begins at `*next`, and moves that past it. */
static void *take_array(const struct plane_shape *shape, size_t entry_bytes, uintptr_t *next) {
    const uintptr_t origin = *next + (size_t)(shape->pitch + 1) * FILTER_BORDER * entry_bytes;
    *next += align_up((size_t)shape->pitch * (size_t)shape->rows * entry_bytes, SCRATCH_ALIGNMENT);
    return pointer_to(origin);
}

/* `plane` may be one past the last, which gives the end. */
static uintptr_t start_of_samples(const struct frame_format *format, uintptr_t samples, int plane) {
    for (int i = 0; i < plane; i++) {
        const struct plane_shape shape = shape_of(format, i);
        take_array(&shape, sizeof(uint16_t), &samples);
    }
    return samples;
}

static uint16_t *samples_of(const struct frame_format *format, uintptr_t samples, int plane) {
    const struct plane_shape shape = shape_of(format, plane);
    return take_array(&shape, sizeof(uint16_t), &(uintptr_t){start_of_samples(format, samples, plane)});
}

size_t samples_bytes(const struct frame_format *format) {
    return start_of_samples(format, 0, format->planes);
}

struct unpack_plan plan_unpack(const struct frame_format *format, uintptr_t frame, ptrdiff_t stride,
                               uintptr_t samples) {
    struct unpack_plan plan = {.planes = format->planes, .sample_bytes = format->sample_bytes};
    for (int i = 0; i < format->planes; i++) {
        plan.shapes[i] = shape_of(format, i);
        plan.from[i] = pointer_to(frame + frame_plane_offset(format, i));
        plan.from_pitch[i] = i ? (int)frame_row_bytes(format, i) : (int)stride;
        plan.samples[i] = samples_of(format, samples, i);
    }
    return plan;
}

size_t plan_filter(struct filter_plan *plan, const struct frame_format *format, const uintptr_t *samples,
                   int references, uintptr_t output, uintptr_t scratch) {
    *plan = (struct filter_plan){.findings = pointer_to(scratch),
                                 .cols = divide_up(format->width, TILE),
                                 .rows = divide_up(format->height, TILE),
                                 .plane_count = format->planes,
                                 .reference_count = references,
                                 .sample_bytes = format->sample_bytes};
    uintptr_t next = scratch + align_up(sizeof *plan->findings, SCRATCH_ALIGNMENT);
    for (int i = 0; i < format->planes; i++) {
        struct filter_plane *plane = &plan->planes[i];
        plane->shape = shape_of(format, i);
        plane->current = samples_of(format, samples[0], i);
        for (int k = 0; k < references; k++) {
            plane->references[k] = samples_of(format, samples[1 + k], i);
            plane->differences[k] = take_array(&plane->shape, sizeof(int16_t), &next);
        }
        plane->blended = take_array(&plane->shape, sizeof(float), &next);
        plane->variance = take_array(&plane->shape, sizeof(float), &next);
        plane->shrunk = take_array(&plane->shape, sizeof(float), &next);
        plane->output = pointer_to(output + frame_plane_offset(format, i));
    }
    return next - scratch;
}
