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

RULE lanes features_at(const int16_t *blurs, const int16_t *slopes) {
    const lanes across =
        lanes_load(blurs + 2) - lanes_load(blurs - 2) + (lanes_load(blurs + 1) - lanes_load(blurs - 1)) * 2;
    const lanes down = lanes_load(slopes - 1) + lanes_load(slopes) * 2 + lanes_load(slopes + 1);
    return compress(across) | compress(down) << 8;
}

static void features(const struct pyramid_level *level, int frame) {
    int16_t buffers[2][ROW_BUFFER];
    int16_t *blurs = buffers[0] + EDGE;
    int16_t *slopes = buffers[1] + EDGE;
    const int width = level->luma.width;
    for (int i = 0; i < 2; i++) /* the last lanes reach past the row */
        memset(buffers[i], 0, (size_t)(EDGE + width + LANES + EDGE) * sizeof(int16_t));
    for (int y = 0; y < level->luma.height; y++) {
        const uint8_t *rows[5];
        for (int i = 0; i < 5; i++)
            rows[i] = luma_row(&level->luma, frame, y - 2 + i);
        for (int x = 0; x < width; x++) {
            blurs[x] = (int16_t)blur_taps(rows[1][x], rows[2][x], rows[3][x]);
            slopes[x] = (int16_t)slope_taps(rows[0][x], rows[1][x], rows[3][x], rows[4][x]);
        }
        repeat_ends(blurs, width);
        repeat_ends(slopes, width);
        uint8_t *out = level->features[frame] + y * level->feature_pitch;
        int x = 0;
        for (; x + LANES <= width; x += LANES) {
            const lanes whole = features_at(blurs + x, slopes + x);
            memcpy(out + x * FEATURE_BYTES, &whole, sizeof whole);
        }
        const lanes last = features_at(blurs + x, slopes + x);
        memcpy(out + x * FEATURE_BYTES, &last, (size_t)(width - x) * FEATURE_BYTES);
    }
}

enum { MEDIAN_CELLS = MEDIAN_SIDE * MEDIAN_SIDE, MEDIAN_REACH = MEDIAN_SIDE / 2, CELLS_AT_ONCE = LANES / 2 };

/* median_cell() for a register of cells away from the sides. Each lane searches by halves, in step. */
static void medians_at(const struct pyramid_level *level, const struct cell_grid *grid, int buffer, int col,
                       int row) {
    const int index = row * level->cols + col;
    const lanes own_shades = lanes_load_doubled(grid->shade + index);
    lanes values[MEDIAN_CELLS];
    lanes weights[MEDIAN_CELLS];
    lanes low = lanes_of(INT16_MAX);
    lanes high = lanes_of(INT16_MIN);
    lanes total = {0};
    UNROLLED
    for (int i = 0; i < MEDIAN_CELLS; i++) {
        int source = within(row + i / MEDIAN_SIDE - MEDIAN_REACH, 0, level->rows - 1) * level->cols + col +
                     i % MEDIAN_SIDE - MEDIAN_REACH;
        const lanes apart = lanes_abs(own_shades - lanes_load_doubled(grid->shade + source));
        weights[i] = i == MEDIAN_CELLS / 2
                         ? lanes_of(MOST_ALIKE * MEDIAN_OWN_WEIGHT)
                         : lanes_max(lanes_of(MOST_ALIKE) - (apart >> 1), lanes_of(LEAST_ALIKE));
        values[i] = lanes_load(&grid->vectors[buffer][source].dx);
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
    low &= -lanes_load_doubled(grid->awake + index);
    memcpy(&grid->vectors[!buffer][index], &low, sizeof low);
}

_Static_assert((int)CELLS_AT_ONCE == (int)REALS, "any_awake() serves both");

static void run_median(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    const struct pyramid_level *level = &plan->levels[step->level];
    for (int row = 0; row < level->rows; row++) {
        for (int col = 0; col < level->cols;) {
            bool inside = col >= MEDIAN_REACH && col + CELLS_AT_ONCE + MEDIAN_REACH <= level->cols;
            const uint8_t *awake = level->grids[direction].awake + row * level->cols + col;
            if (inside && any_awake(awake))
                medians_at(level, &level->grids[direction], step->buffer, col, row);
            else if (!inside && *awake)
                median_cell(plan, step, direction, col, row);
            col += inside ? CELLS_AT_ONCE : 1;
        }
    }
}

static void any_step(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    (step->kind == STEP_MEDIAN ? run_median : run_step)(plan, step, direction);
}
