/* Where a job's data lies, in host or device memory. The host fills these in; the rules read them. */
#pragma once

#include "base/field.h"

#include <stdbool.h>

enum {
    PYRAMID_MAX_LEVELS = 9,
    /* The side of the window that is matched for a cell. */
    WINDOW = 8,
    /* Flat pixels around the features: room for a window that lies wholly outside the frame. */
    FEATURE_BORDER = 12,
    /* A feature has six bits, so that the sum of four fits a byte. */
    FEATURE_FLAT = 32,
    FEATURE_BYTES = 2, /* the gradient across, then down */
};

/* Frames and grids are both indexed so: a grid belongs to the frame that its cells are cut from. */
enum { FORWARD, BACKWARD, DIRECTIONS };

/* On a GPU, every row is filled to a multiple of four bytes with its last pixel. */
struct luma_pair {
    const uint8_t *pixels[DIRECTIONS]; /* the current frame, and the reference */
    int pitch, width, height;
};

struct cell_grid {
    struct vector *vectors[2]; /* a pass reads one and writes the other; the result is in the first */
    int16_t *cost;             /* of the cell's vector */
    int16_t *gain;             /* how much better than zero that is */
    uint8_t *shade;            /* the luma at its centre */
    uint8_t *flags;            /* read by no other cell */
    uint8_t *trusted;          /* the other direction agrees */
};

struct pyramid_level {
    struct luma_pair luma;
    uint8_t *halved[DIRECTIONS];   /* `luma.pixels` again, for writing, above level 0 */
    uint8_t *features[DIRECTIONS]; /* at pixel (0, 0) */
    struct cell_grid grids[DIRECTIONS];
    int feature_pitch;
    int cell, cols, rows;
    int limit;       /* of a vector's components, in this level's quarter pixels */
    int scan_radius; /* whole pixels; 0 for no scan */
};

struct pyramid_plan {
    struct pyramid_level levels[PYRAMID_MAX_LEVELS];
    int top;
};

enum step_kind { STEP_INHERIT, STEP_SCAN, STEP_IMPROVE, STEP_SETTLE, STEP_CHECK, STEP_FILL, STEP_MEDIAN };

/* One rule, applied to every cell of a level. */
struct pyramid_step {
    enum step_kind kind;
    int level;
    int directions; /* 1 or 2 */
    int buffer;     /* which of the grid's vectors are current */
    int stride;     /* improve: quarter pixels to step by */
    int near;       /* improve: candidates this close to the cell's own vector are passed over */
    int jump;       /* improve: how far off, in cells, the diagonal candidates are */
    bool last;      /* improve: also measure the gain */
    bool coarse;    /* check: against the level above, as this one has no backward grid */
};

/* A field's last steps, for either method. */
struct finish_plan {
    struct luma_pair luma;
    struct field_planes result;
    int block, cols, rows;
    int limit;   /* quarter pixels */
    int quantum; /* every vector is a multiple of this many quarter pixels */
    int lambda;
    int landmark_spacing;
    bool all_corners;
    /* The pyramid's finest grid, or NULL if `result` holds the vectors of a full search. */
    const struct vector *cells;
    int cell, cell_cols, cell_rows;
};
