/* Where a job's data lies, in host or device memory. The host fills these in; the rules read them. */
#pragma once

#include "motion/rules/portable.h"

enum {
    PYRAMID_MAX_LEVELS = 9,
    /* The side of the window that is matched for a cell. */
    WINDOW = 8,
    /* Flat pixels around the features: room for a window that lies wholly outside the frame. */
    FEATURE_BORDER = 12,
    /* A feature has six bits, so that the sum of four fits a byte. */
    FEATURE_FLAT = 32,
    MAX_SCAN_RADIUS = 8, /* the top level may scan one further */
    FEATURE_BYTES = 2,   /* the gradient across, then down */
    NOISY_LEVELS = 3,    /* above them, halving has averaged the noise away */
};

/* Frames and grids are both indexed so: a grid belongs to the frame that its cells are cut from. */
enum { FORWARD, BACKWARD, DIRECTIONS };

/* On a GPU, every row is filled to a multiple of four bytes with its last pixel. */
struct luma_pair {
    const uint8_t *pixels[DIRECTIONS]; /* the current frame, and the reference */
    int pitch, width, height;
};

/* The cells' vectors as real numbers of quarter pixels, and the equations that tie them to the frames and to
 * each other. Each plane has a margin of resting cells before and after it, so that no cell lacks a
 * neighbour. */
enum { MESH_PLANES = 13, MESH_SPARE_CELLS = 8 };

struct mesh {
    float *dx[2], *dy[2];          /* a sweep reads one and writes the other; the result is in the first */
    float *xx, *xy, *yy, *x, *y;   /* the frames ask for the vector v for which [xx xy; xy yy] v = (x, y) */
    float *like_right, *like_down; /* how alike the cell and that neighbour look */
    float *right, *down;           /* how strongly their vectors pull at each other */
};

struct cell_grid {
    struct mesh mesh;
    struct vector *vectors[2]; /* a pass reads one and writes the other; the result is in the first */
    int16_t *cost;             /* of the cell's vector */
    int16_t *gain;             /* how much better than zero that is */
    uint8_t *shade;            /* the luma at its centre */
    int16_t *blind_cost;       /* of matching a picture that has no texture */
    uint8_t *flags;            /* read by no other cell */
    uint8_t *awake;            /* a cell that is not has the zero vector, and no later step changes it */
    uint8_t *trusted;          /* it matches, and the other direction agrees */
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

/* What the first step finds out about the whole frame. */
struct frame_survey {
    int camera_moves;
    int most_noise[NOISY_LEVELS]; /* the cost of the zero vector up to which a change may be only noise */
};

struct pyramid_plan {
    struct pyramid_level levels[PYRAMID_MAX_LEVELS];
    int top;
    struct frame_survey *survey;
};

enum step_kind {
    STEP_INHERIT,
    STEP_SCAN,
    STEP_IMPROVE,
    STEP_SETTLE,
    STEP_CHECK,
    STEP_FILL,
    STEP_MEDIAN,
    STEP_LINEARISE,
    STEP_RELAX
};

/* One rule, applied to every cell of a level. */
struct pyramid_step {
    enum step_kind kind;
    int level;
    int directions;     /* 1 or 2 */
    int buffer;         /* which of the grid's vectors are current */
    int good_match;     /* inherit: a SAD below this many 64ths of the window's contrast needs no scan and no
                           steps */
    int near;           /* improve: candidates this close to the cell's own vector are passed over */
    int jump;           /* improve: how far off, in cells, the diagonal candidates are */
    int rounds, sweeps; /* relax: how often the pulls are weighed, and how many sweeps, an even number, follow
                           each time */
    float stiffness;    /* relax: the strength of the pulls */
    bool last;          /* improve: also measure the gain */
    bool coarse;        /* check: against the level above, as this one has no backward grid */
};

/* A block's pixels inside the frame. */
struct block {
    int x, y, width, height;
};

/* What an encoder may tell a full search. It starts zeroed. */
struct search_guide {
    const struct vector
        *predictors;     /* for each block: where its window is centred, and from where `lambda` is charged */
    struct block region; /* if it has a width, only the blocks that touch it are searched */
};

/* The SAD of a block that was not searched. */
#define NOT_SEARCHED UINT32_MAX

/* The shapes that a block of 64x64 is cut into: 8x8, 16x8, 8x16, 16x16, and so on up to itself. */
enum { TREE_SIDE = 64, PARTITION_SHAPES = 10 };

RULE int partition_width(int shape) {
    return 8 << (shape / 3 + (shape % 3 == 1));
}

RULE int partition_height(int shape) {
    return 8 << (shape / 3 + (shape % 3 == 2));
}

/* A full search that has a guide, or blocks of 64x64. */
struct guided_plan {
    struct luma_pair luma;
    struct search_guide guide;
    int block, cols, rows, range, lambda;
    /* By shape, and NULL for those that are not wanted. The blocks themselves, of any size, are the last. */
    struct vector *vectors[PARTITION_SHAPES];
    uint32_t *sad[PARTITION_SHAPES];
};

/* A field's last steps, for either method. */
struct finish_plan {
    struct luma_pair luma;
    struct field_planes result;
    int block, block_height, cols, rows;
    const struct vector *predictors; /* or NULL */
    int predicted_block;
    int limit;  /* quarter pixels */
    int subpel; /* every vector is a multiple of a pixel divided by this */
    int lambda;
    int parts; /* calls of finish_part(): one for each block, or each patch of small ones */
    int landmark_spacing;
    bool all_corners;
    /* The pyramid's finest grid. `cell` is 0 if `result` holds the vectors of a full search. */
    const float *cell_dx, *cell_dy;
    const uint8_t *shade;
    const struct vector *back; /* of the reference's cells, if occlusions are asked for */
    int cell, cell_cols, cell_rows;
};
