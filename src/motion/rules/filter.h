/* The rules of the motion-compensated temporal filter. Each reference predicts the frame, by overlapped
 * blocks. The predictions get its exposure, and are averaged with it as far as they match it to within the
 * noise. A Wiener filter on overlapping 4x4 DCTs then takes out some of the noise that is left, most where
 * little could be averaged.
 *
 * As in relaxation.h, the arithmetic is exactly defined, and a `reals` may be several pixels of a row.
 * Include a backend's primitives first. */
#pragma once

#include "motion/rules/filter_plan.h"

RULE int unpacked_sample(const struct unpack_plan *plan, int plane, int x, int y) {
    const uint8_t *from = plan->from[plane] + (ptrdiff_t)y * plan->from_pitch[plane] + x * plan->sample_bytes;
    return plan->sample_bytes == 1 ? 4 * from[0] : least(from[0] | from[1] << 8, MAX_SAMPLE);
}

RULE uint8_t luma_of_sample(int sample) {
    return (uint8_t)least((sample + 2) >> 2, UINT8_MAX);
}

/* A cubic through four samples, at a fraction of the way from the second to the third. It is sharper than
 * Catmull and Rom's. */
RULE void cubic_taps(float t, float *taps) {
    const float u = 1 - t;
    taps[0] = -0.7F * t * u * u;
    taps[3] = -0.7F * t * t * u;
    taps[1] = u * u * (1 + 2 * t) - taps[3];
    taps[2] = t * t * (1 + 2 * u) - taps[0];
}

/* Predicts the rows of a tile at (x, y), from `lane` pixels into it. */
RULE void predict_rows(const struct plane_shape *shape, const uint16_t *reference, int x, int y, int lane,
                       struct vector vector, reals *rows) {
    const int bits_x = 2 + shape->shift_x, bits_y = 2 + shape->shift_y;
    const uint16_t *from = reference +
                           within(y + (vector.dy >> bits_y), -TILE - 2, shape->height + 1) * shape->pitch +
                           within(x + (vector.dx >> bits_x), -TILE - 2, shape->width + 1) + lane;
    const int part_x = vector.dx & ((1 << bits_x) - 1), part_y = vector.dy & ((1 << bits_y) - 1);
    if (!part_x && !part_y) {
        UNROLLED
        for (int i = 0; i < TILE; i++)
            rows[i] = reals_of_samples(from + i * shape->pitch);
        return;
    }
    float across[4], down[4];
    cubic_taps((float)(part_x << !shape->shift_x) * 0.125F, across);
    cubic_taps((float)(part_y << !shape->shift_y) * 0.125F, down);
    reals wide[TILE + 3];
    UNROLLED
    for (int i = 0; i < TILE + 3; i++) {
        const uint16_t *row = from + (i - 1) * shape->pitch;
        wide[i] = (across[0] * reals_of_samples(row - 1) + across[1] * reals_of_samples(row)) +
                  (across[2] * reals_of_samples(row + 1) + across[3] * reals_of_samples(row + 2));
    }
    UNROLLED
    for (int i = 0; i < TILE; i++)
        rows[i] =
            (down[0] * wide[i] + down[1] * wide[i + 1]) + (down[2] * wide[i + 2] + down[3] * wide[i + 3]);
}

RULE struct vector tile_corner(const struct filter_plan *plan, const struct plane_shape *shape, int reference,
                               int col, int row) {
    if (!plan->vectors[reference])
        return vector_of(0, 0);
    return plan->vectors[reference][within(row * (1 + shape->shift_y), 0, plan->rows - 1) * plan->cols +
                                    within(col * (1 + shape->shift_x), 0, plan->cols - 1)];
}

/* A tile lies between the centres of four blocks, whose predictions fade into each other across it. Where
 * their vectors hardly differ, one prediction serves. */
RULE void predict_tile(const struct filter_plan *plan, int index, int reference, int col, int row, int lane) {
    const struct filter_plane *plane = &plan->planes[index];
    const struct plane_shape *shape = &plane->shape;
    const int x = col * TILE - TILE / 2, y = row * TILE - TILE / 2;
    struct vector corners[4];
    int sum_x = 2, sum_y = 2, spread = 0;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        corners[i] = tile_corner(plan, shape, reference, col - 1 + i % 2, row - 1 + i / 2);
        sum_x += corners[i].dx;
        sum_y += corners[i].dy;
        spread = most(spread, vector_distance(corners[i], corners[0]));
    }
    reals rows[TILE], part[TILE];
    if (spread <= 2 << shape->shift_x) {
        predict_rows(shape, plane->references[reference], x, y, lane, vector_of(sum_x >> 2, sum_y >> 2),
                     rows);
    } else {
        const reals right = (reals_counting(lane) + 0.5F) * (1.0F / TILE);
        UNROLLED
        for (int i = 0; i < TILE; i++)
            rows[i] = 0 * right;
        ROLLED
        for (int corner = 0; corner < 4; corner++) {
            predict_rows(shape, plane->references[reference], x, y, lane,
                         tile_corner(plan, shape, reference, col - 1 + corner % 2, row - 1 + corner / 2),
                         part);
            const reals across = corner % 2 ? right : 1 - right;
            UNROLLED
            for (int i = 0; i < TILE; i++) {
                const float lower = ((float)i + 0.5F) * (1.0F / TILE);
                const reals share = part[i] * across * (corner / 2 ? lower : 1 - lower);
                rows[i] += share;
            }
        }
    }
    UNROLLED
    for (int i = 0; i < TILE; i++) {
        const int at = (y + i) * shape->pitch + x + lane;
        reals_round_to_shorts(plane->differences[reference] + at,
                              (rows[i] - reals_of_samples(plane->current + at)) * (float)DIFFERENCE_STEPS);
    }
}

/* Takes a change of exposure out of a reference's differences in a tile of luma. */
RULE void match_exposure(const struct filter_plan *plan, int reference, int col, int row, int lane) {
    const struct filter_plane *plane = &plan->planes[0];
    const float gain = plan->findings->gains[reference] * (float)DIFFERENCE_STEPS;
    UNROLLED
    for (int i = 0; i < TILE; i++) {
        const int at = (row * TILE - TILE / 2 + i) * plane->shape.pitch + col * TILE - TILE / 2 + lane;
        int16_t *differences = plane->differences[reference] + at;
        reals_round_to_shorts(differences,
                              reals_of_shorts(differences) - gain * reals_of_samples(plane->current + at));
    }
}

RULE reals squares_across(const int16_t *differences) {
    reals sum = reals_of_shorts(differences - 2) * reals_of_shorts(differences - 2);
    UNROLLED
    for (int i = -1; i <= 2; i++)
        sum += reals_of_shorts(differences + i) * reals_of_shorts(differences + i);
    return sum;
}

/* A prediction counts in full while the mean squared difference over 5x5 pixels is that of two noisy copies.
 * Beyond that its weight falls so fast that what it could add stays below the noise. */
RULE void blend_strip(const struct filter_plan *plan, int index, int column, int strip) {
    const struct filter_plane *plane = &plan->planes[index];
    const int pitch = plane->shape.pitch, first = (strip * STRIP_ROWS - 2) * pitch + column - 2;
    const float noise = plan->findings->temporal[index];
    const float to_noise = 1 / (25 * DIFFERENCE_STEPS * DIFFERENCE_STEPS * noise + 1);
    const reals zero = reals_counting(0) * 0;
    reals sums[STRIP_ROWS], weights[STRIP_ROWS], squared_weights[STRIP_ROWS];
    UNROLLED
    for (int i = 0; i < STRIP_ROWS; i++) {
        sums[i] = zero;
        weights[i] = squared_weights[i] = zero + 1;
    }
    ROLLED
    for (int reference = 0; reference < plan->reference_count; reference++) {
        if (!(plan->findings->related >> reference & 1))
            continue;
        const int16_t *differences = plane->differences[reference] + first;
        reals squares[STRIP_ROWS + 4];
        UNROLLED
        for (int i = 0; i < STRIP_ROWS + 4; i++)
            squares[i] = squares_across(differences + (i - 2) * pitch);
        UNROLLED
        for (int i = 0; i < STRIP_ROWS; i++) {
            const reals window =
                (squares[i] + squares[i + 1]) + (squares[i + 2] + squares[i + 3]) + squares[i + 4];
            const reals excess = reals_positive(window * to_noise - 2);
            const reals weight = 1 / (excess * excess + 1);
            sums[i] += weight * reals_of_shorts(differences + i * pitch);
            weights[i] += weight;
            squared_weights[i] += weight * weight;
        }
    }
    UNROLLED
    for (int i = 0; i < STRIP_ROWS; i++) {
        const int at = first + i * pitch;
        const reals share = 1 / weights[i];
        reals_store(plane->blended + at,
                    reals_of_samples(plane->current + at) + sums[i] * share * (1.0F / DIFFERENCE_STEPS));
        reals_store(plane->variance + at,
                    plan->findings->spatial[index] * squared_weights[i] * share * share);
        reals_store(plane->shrunk + at, zero);
    }
}

/* An orthonormal DCT of four values that lie `pace` apart, and its inverse. */
static const float DCT_LONG = 0.65328148F, DCT_SHORT = 0.27059805F;

RULE void transform_four(reals *values, int pace) {
    const reals outer = values[0] + values[3 * pace], inner = values[pace] + values[2 * pace];
    const reals wide = values[0] - values[3 * pace], narrow = values[pace] - values[2 * pace];
    values[0] = 0.5F * (outer + inner);
    values[pace] = DCT_LONG * wide + DCT_SHORT * narrow;
    values[2 * pace] = 0.5F * (outer - inner);
    values[3 * pace] = DCT_SHORT * wide - DCT_LONG * narrow;
}

RULE void restore_four(reals *values, int pace) {
    const reals outer = 0.5F * (values[0] + values[2 * pace]), inner = 0.5F * (values[0] - values[2 * pace]);
    const reals wide = DCT_LONG * values[pace] + DCT_SHORT * values[3 * pace],
                narrow = DCT_SHORT * values[pace] - DCT_LONG * values[3 * pace];
    values[0] = outer + wide;
    values[pace] = inner + narrow;
    values[2 * pace] = inner - narrow;
    values[3 * pace] = outer - wide;
}

/* A noisy coefficient overstates the signal, so the noise counts for more: by the first factor in a block
 * full of detail, and by the sum of both in a plain one. It is half way where the block's energy is the third
 * times the noise's variance. Fine detail is the rarer, so each step of frequency from the middle adds the
 * last. */
static const float CAUTION_IN_DETAIL = 0.6F, CAUTION_WHEN_PLAIN = 12, PLAIN_ENERGY = 25,
                   CAUTION_BY_FREQUENCY = 0.2F;

/* Each phase cuts the plane into other blocks of 4x4, and adds its share to the result. `col` and `row` count
 * those blocks. */
RULE void shrink_block(const struct filter_plan *plan, int index, int phase, int col, int row) {
    const struct filter_plane *plane = &plan->planes[index];
    const int pitch = plane->shape.pitch, first = (4 * row - phase / 2 * 2) * pitch + 4 * col - phase % 2 * 2;
    reals values[16], upper[4], lower[4];
    UNROLLED
    for (int y = 0; y < 4; y++) {
        reals_load_fours(plane->blended + first + y * pitch, values + 4 * y);
        transform_four(values + 4 * y, 1);
    }
    reals_load_fours(plane->variance + first + pitch, upper);
    reals_load_fours(plane->variance + first + 2 * pitch, lower);
    const reals noise = 0.25F * ((upper[1] + upper[2]) + (lower[1] + lower[2])) + 1e-3F;
    reals energies[4];
    UNROLLED
    for (int x = 0; x < 4; x++) {
        const reals *column = values + x;
        transform_four(values + x, 4);
        energies[x] = column[4] * column[4] + column[8] * column[8] + column[12] * column[12];
        energies[x] = x ? energies[x] + column[0] * column[0] : energies[x];
    }
    const reals energy = (energies[0] + energies[1]) + (energies[2] + energies[3]),
                plain = PLAIN_ENERGY * noise;
    const reals doubt = noise * (CAUTION_IN_DETAIL + CAUTION_WHEN_PLAIN * plain / (plain + energy));
    UNROLLED
    for (int x = 0; x < 4; x++) {
        UNROLLED
        for (int y = !x; y < 4; y++) {
            const reals squared = values[4 * y + x] * values[4 * y + x];
            values[4 * y + x] *=
                squared / (squared + doubt * (1 + CAUTION_BY_FREQUENCY * (float)(x + y - 3)));
        }
        restore_four(values + x, 4);
    }
    UNROLLED
    for (int y = 0; y < 4; y++) {
        const float edge = 0.25F, middle = 0.75F, down = y % 3 ? middle : edge;
        reals sums[4];
        restore_four(values + 4 * y, 1);
        reals_load_fours(plane->shrunk + first + y * pitch, sums);
        UNROLLED
        for (int x = 0; x < 4; x++)
            sums[x] += values[4 * y + x] * (down * (x % 3 ? middle : edge));
        reals_store_fours(plane->shrunk + first + y * pitch, sums);
    }
}

RULE int packed_sample(float value, int sample_bytes) {
    return sample_bytes == 1 ? within((int)(0.25F * value + 0.5F), 0, UINT8_MAX)
                             : within((int)(value + 0.5F), 0, MAX_SAMPLE);
}
