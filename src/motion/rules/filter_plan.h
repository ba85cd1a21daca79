/* Where the temporal filter's data lies, in host or device memory. The host fills these in; the rules read
 * them. */
#pragma once

#include "motion/rules/portable.h"

enum {
    FILTER_MAX_REFERENCES = 16,
    FILTER_MAX_PLANES = 3,
    /* The side of the blocks that have a vector each, and of the tiles between their centres. */
    TILE = 8,
    /* All planes repeat their edges this far, which is room for a tile and its filter's taps. */
    FILTER_BORDER = 16,
    /* Blending takes strips of so many rows, and shrinking takes runs of so many columns. */
    STRIP_ROWS = 16,
    RUN_COLUMNS = 32,
    SHRINK_PHASES = 4,
    /* The blocks in which the noise is measured. */
    NOISE_SAMPLES_ACROSS = 32,
    NOISE_SAMPLES = NOISE_SAMPLES_ACROSS * NOISE_SAMPLES_ACROSS,
    /* Samples have ten bits, whatever the video's depth. Differences have this many steps to each of their
       levels. */
    MAX_SAMPLE = 1023,
    DIFFERENCE_STEPS = 8,
};

/* All of a plane's arrays have one layout, and each pointer is to pixel (0, 0). */
struct plane_shape {
    int width, height, pitch, rows; /* `pitch` and `rows` include the borders */
    int shift_x, shift_y;
};

/* Turns a frame as a client gives it into samples, and into the luma that is searched. */
struct unpack_plan {
    struct plane_shape shapes[FILTER_MAX_PLANES];
    const uint8_t *from[FILTER_MAX_PLANES];
    int from_pitch[FILTER_MAX_PLANES];
    uint16_t *samples[FILTER_MAX_PLANES];
    uint8_t *luma;
    int luma_pitch, luma_width; /* the latter may exceed the frame's, whose last pixel is then repeated */
    int planes, sample_bytes;
};

struct filter_plane {
    struct plane_shape shape;
    const uint16_t *current, *references[FILTER_MAX_REFERENCES];
    int16_t *differences[FILTER_MAX_REFERENCES]; /* of each reference's prediction from the current frame */
    float *blended, *variance; /* the mean over time, and the variance of the noise that is left in it */
    float *shrunk;
    uint8_t *output; /* with no borders */
};

/* What the filter has measured. Variances are in squared levels of ten bits. */
struct filter_findings {
    float temporal[FILTER_MAX_PLANES], spatial[FILTER_MAX_PLANES];
    float gains[FILTER_MAX_REFERENCES]; /* by which share each reference is the brighter */
    uint32_t related;                   /* a bit for each reference that shows the same shot */
};

struct filter_plan {
    struct filter_plane planes[FILTER_MAX_PLANES];
    const struct vector *vectors[FILTER_MAX_REFERENCES]; /* NULL for no motion */
    struct filter_findings *findings;
    int cols, rows; /* of the vectors */
    int plane_count, reference_count, sample_bytes;
    float strength, tolerance; /* as a filter_job has them */
};

/* How much of a plane each step covers: enough for the next one's windows at the edges. */
RULE int shrunk_columns(const struct plane_shape *shape) {
    return (shape->width + 2 + RUN_COLUMNS - 1) / RUN_COLUMNS * RUN_COLUMNS;
}

RULE int shrunk_rows(const struct plane_shape *shape) {
    return (shape->height + 2 + 3) / 4 * 4;
}

/* From (-2, -2) on. */
RULE int blended_columns(const struct plane_shape *shape) {
    return shrunk_columns(shape) + TILE;
}

RULE int blended_strips(const struct plane_shape *shape) {
    return (shrunk_rows(shape) + 2 + STRIP_ROWS - 1) / STRIP_ROWS;
}

/* From (-4, -4) on. */
RULE int tile_columns(const struct plane_shape *shape) {
    return blended_columns(shape) / TILE + 1;
}

RULE int tile_rows(const struct plane_shape *shape) {
    return blended_strips(shape) * STRIP_ROWS / TILE + 1;
}
