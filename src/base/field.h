/* The motion between two frames. A field is a view: it owns nothing that it points to. */
#pragma once

#include "base/error.h"
#include "base/integer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QUARTERS = 4 };

/* In quarter pixels: the block at p matches the reference at p + (dx, dy). */
struct vector {
    int16_t dx, dy;
} __attribute__((aligned(4)));

/* One entry for each block, in raster order. */
struct field_planes {
    struct vector *vectors;
    uint32_t *sad;
    /* NULL unless asked for. */
    uint8_t *confidence;
    uint32_t *activity;
};

struct search_options;

/* Free them after a failure too. */
int field_planes_alloc(struct field_planes *planes, size_t blocks, const struct search_options *options,
                       struct error *error);
void field_planes_free(struct field_planes *planes);

/* In all the planes that the options ask for. */
size_t field_bytes_per_block(const struct search_options *options);

struct field {
    const char *stream;
    uint64_t epoch, frame, ref, dropped;
    double pts, ref_pts, time, capture_time, decoded_time; /* seconds; NAN where unknown */
    bool suspect;                                          /* one of the two frames may be damaged */
    int width, height, rotation;
    int block, cols, rows;
    struct field_planes planes;
};

static inline size_t blocks_in(int width, int height, int block) {
    return (size_t)divide_up(width, block) * (size_t)divide_up(height, block);
}

static inline size_t field_blocks(const struct field *field) {
    return (size_t)field->cols * (size_t)field->rows;
}
