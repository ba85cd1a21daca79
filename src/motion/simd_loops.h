/* The pyramid's filters and its median for SIMD. The filters go down the rows first, into a buffer whose ends
 * repeat. Include an instruction set's primitives first: they define `lanes`, a register of 16-bit numbers.
 */
#pragma once

#include "motion/host_loops.h"
#include "motion/routines.h"

#include <string.h>

enum { LANES = sizeof(lanes) / sizeof(int16_t), EDGE = 2, ROW_BUFFER = EDGE + PLANE_MAX_SIDE + LANES + EDGE };

static void repeat_ends(int16_t *row, int width) {
    for (int i = 1; i <= EDGE; i++)
        row[-i] = row[0];
    for (int i = 0; i < EDGE; i++)
        row[width + i] = row[width - 1];
}

static void halve(const struct luma_pair *below, const struct pyramid_level *to, int frame) {
    int16_t buffer[ROW_BUFFER];
    int16_t *sums = buffer + EDGE;
    const int width = below->width;
    memset(buffer, 0, (size_t)(EDGE + width + EDGE) * sizeof *buffer);
    for (int y = 0; y < to->luma.height; y++) {
        const uint8_t *rows[4];
        for (int i = 0; i < 4; i++)
            rows[i] = luma_row(below, frame, 2 * y - 1 + i);
        for (int x = 0; x < width; x++)
            sums[x] = (int16_t)(rows[0][x] + 3 * (rows[1][x] + rows[2][x]) + rows[3][x]);
        repeat_ends(sums, width);
        uint8_t *out = to->halved[frame] + y * to->luma.pitch;
        for (ptrdiff_t x = 0; x < (width + 1) / 2; x++)
            out[x] = (uint8_t)((uint16_t)(sums[2 * x - 1] + 3 * (sums[2 * x] + sums[2 * x + 1]) +
                                          sums[2 * x + 2] + 32) >>
                               6);
    }
}

RULE lanes lanes_load(const int16_t *from) {
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

RULE lanes lanes_of(int16_t value) {
    return (lanes){0} + value;
}

/* As compress_gradient(). */
RULE lanes compress(lanes gradient) {
    const lanes size = lanes_abs(gradient);
    const lanes value = lanes_min(lanes_min((size * 3 + 8) >> 4, (size + 104) >> 4),
                                  lanes_min((size + 1184) >> 6, (size >> 10) + 27));
    return lanes_with_sign(value, gradient) + (int16_t)FEATURE_FLAT;
}

/* Blurs row y each way, from x = -1 to the width. `sums` is scratch. */
static void blur_row(const struct luma_pair *luma, int frame, int y, int16_t *restrict sums,
                     int16_t *restrict blurred) {
    const uint8_t *above = luma_row(luma, frame, y - 1), *own = luma_row(luma, frame, y),
                  *below = luma_row(luma, frame, y + 1);
    const int width = luma->width;
    for (int x = 0; x < width; x++)
        sums[x] = (int16_t)blur_taps(above[x], own[x], below[x]);
    repeat_ends(sums, width);
    for (int x = -1; x <= width; x++)
        blurred[x] = (int16_t)blur_taps(sums[x - 1], sums[x], sums[x + 1]);
}

RULE lanes features_at(const int16_t *above, const int16_t *own, const int16_t *below) {
    return compress(lanes_load(own + 1) - lanes_load(own - 1)) |
           compress(lanes_load(below) - lanes_load(above)) << 8;
}

static void features(const struct pyramid_level *level, int frame) {
    int16_t buffers[4][ROW_BUFFER];
    int16_t *sums = buffers[0] + EDGE, *above = buffers[1] + EDGE, *own = buffers[2] + EDGE,
            *below = buffers[3] + EDGE;
    const int width = level->luma.width;
    for (int i = 0; i < 4; i++) /* the last lanes reach past the row */
        memset(buffers[i], 0, (size_t)(EDGE + width + LANES + EDGE) * sizeof(int16_t));
    blur_row(&level->luma, frame, -1, sums, above);
    blur_row(&level->luma, frame, 0, sums, own);
    for (int y = 0; y < level->luma.height; y++) {
        blur_row(&level->luma, frame, y + 1, sums, below);
        uint8_t *out = level->features[frame] + y * level->feature_pitch;
        int x = 0;
        for (; x + LANES <= width; x += LANES) {
            const lanes whole = features_at(above + x, own + x, below + x);
            memcpy(out + x * FEATURE_BYTES, &whole, sizeof whole);
        }
        const lanes last = features_at(above + x, own + x, below + x);
        memcpy(out + x * FEATURE_BYTES, &last, (size_t)(width - x) * FEATURE_BYTES);
        int16_t *const spare = above;
        above = own;
        own = below;
        below = spare;
    }
}

enum { MEDIAN_CELLS = MEDIAN_SIDE * MEDIAN_SIDE, MEDIAN_REACH = MEDIAN_SIDE / 2, CELLS_AT_ONCE = LANES / 2 };

/* The rows around a register of cells, each from MEDIAN_REACH cells before the first. */
struct median_rows {
    const struct vector *vectors[MEDIAN_SIDE];
    const uint8_t *shades[MEDIAN_SIDE];
};

/* median_cell() for a register of cells. Each lane searches by halves, in step. */
static lanes medians_of(const struct median_rows *rows) {
    const lanes own_shades = lanes_load_doubled(rows->shades[MEDIAN_REACH] + MEDIAN_REACH);
    lanes values[MEDIAN_CELLS];
    lanes weights[MEDIAN_CELLS];
    lanes low = lanes_of(INT16_MAX);
    lanes high = lanes_of(INT16_MIN);
    lanes total = {0};
    UNROLLED
    for (int i = 0; i < MEDIAN_CELLS; i++) {
        const lanes apart =
            lanes_abs(own_shades - lanes_load_doubled(rows->shades[i / MEDIAN_SIDE] + i % MEDIAN_SIDE));
        weights[i] = i == MEDIAN_CELLS / 2
                         ? lanes_of(MOST_ALIKE * MEDIAN_OWN_WEIGHT)
                         : lanes_max(lanes_of(MOST_ALIKE) - (apart >> 1), lanes_of(LEAST_ALIKE));
        values[i] = lanes_load(&rows->vectors[i / MEDIAN_SIDE][i % MEDIAN_SIDE].dx);
        low = lanes_min(low, values[i]);
        high = lanes_max(high, values[i]);
        total += weights[i];
    }
    while (lanes_any(high > low)) {
        const lanes middle = (low + high) >> 1; /* vectors have 15 bits */
        lanes above = {0};
        UNROLLED
        for (int i = 0; i < MEDIAN_CELLS; i++)
            above += weights[i] & (values[i] > middle);
        const lanes rise = above + above > total;
        low = (rise & (middle + 1)) | (~rise & low);
        high = (rise & high) | (~rise & middle);
    }
    return low;
}

/* At the sides of the grid it works on copies, in which the edge repeats. */
static void medians_at(const struct pyramid_level *level, const struct cell_grid *grid, int buffer, int col,
                       int row) {
    enum { SPAN = CELLS_AT_ONCE + 2 * MEDIAN_REACH };
    const int cols = level->cols, left = col - MEDIAN_REACH, index = row * cols + col;
    const bool is_inside = left >= 0 && left + SPAN <= cols;
    struct vector vectors[MEDIAN_SIDE][SPAN];
    uint8_t shades[MEDIAN_SIDE][SPAN];
    struct median_rows rows;
    for (int y = 0; y < MEDIAN_SIDE; y++) {
        const int first = within(row + y - MEDIAN_REACH, 0, level->rows - 1) * cols;
        rows.vectors[y] = is_inside ? grid->vectors[buffer] + first + left : vectors[y];
        rows.shades[y] = is_inside ? grid->shade + first + left : shades[y];
        for (int x = 0; !is_inside && x < SPAN; x++) {
            vectors[y][x] = grid->vectors[buffer][first + within(left + x, 0, cols - 1)];
            shades[y][x] = grid->shade[first + within(left + x, 0, cols - 1)];
        }
    }
    const lanes medians = medians_of(&rows) & -lanes_load_doubled(grid->awake + index);
    if (is_inside)
        memcpy(&grid->vectors[!buffer][index], &medians, sizeof medians);
    else
        memcpy(&grid->vectors[!buffer][index], &medians,
               (size_t)least(CELLS_AT_ONCE, cols - col) * sizeof(struct vector));
}

_Static_assert((int)CELLS_AT_ONCE == (int)REALS, "any_awake() serves both");

static void run_median(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    const struct pyramid_level *level = &plan->levels[step->level];
    for (int row = 0; row < level->rows; row++)
        for (int col = 0; col < level->cols; col += CELLS_AT_ONCE)
            if (any_awake(level->grids[direction].awake + row * level->cols + col))
                medians_at(level, &level->grids[direction], step->buffer, col, row);
}

static void any_step(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    (step->kind == STEP_MEDIAN ? run_median : run_step)(plan, step, direction);
}
