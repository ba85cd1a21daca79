/* Applies the temporal filter's rules to a whole frame. Each instruction set includes this after its `reals`.
 */
#pragma once

#include "motion/routines.h"
#include "motion/rules/filter.h"
#include "motion/rules/noise.h"

#include <string.h>

enum { PIXELS_AT_ONCE = sizeof(reals) / sizeof(float) }; /* NOLINT(bugprone-sizeof-expression) */

static void unpack(const struct unpack_plan *given) {
    for (int plane = 0; plane < given->planes; plane++) {
        const struct plane_shape shape = given->shapes[plane];
        for (int y = -FILTER_BORDER; y < shape.rows - FILTER_BORDER; y++) {
            const struct unpack_plan plan = *given; /* which the compiler knows that no store changes */
            const int from = within(y, 0, shape.height - 1);
            uint16_t *row = plan.samples[plane] + y * shape.pitch;
            for (int x = 0; x < shape.width; x++)
                row[x] = (uint16_t)unpacked_sample(&plan, plane, x, from);
            for (int x = -FILTER_BORDER; x < 0; x++)
                row[x] = row[0];
            for (int x = shape.width; x < shape.pitch - FILTER_BORDER; x++)
                row[x] = row[shape.width - 1];
            for (int x = 0; x < (!plane && y == from ? plan.luma_width : 0); x++)
                plan.luma[y * plan.luma_pitch + x] = luma_of_sample(row[x]);
        }
    }
}

static void predict(const struct filter_plan *restrict plan, int reference) {
    for (int plane = 0; plane < plan->plane_count; plane++)
        for (int row = 0, rows = tile_rows(&plan->planes[plane].shape); row < rows; row++)
            for (int col = 0, cols = tile_columns(&plan->planes[plane].shape); col < cols; col++)
                for (int lane = 0; lane < TILE; lane += PIXELS_AT_ONCE)
                    predict_tile(plan, plane, reference, col, row, lane);
}

static void measure_noise(const struct filter_plan *plan, int plane) {
    int histograms[NOISE_HISTOGRAMS][NOISE_BINS] = {{0}};
    for (int number = 0; number < NOISE_SAMPLES; number++) {
        int bins[NOISE_HISTOGRAMS];
        noise_bins(plan, plane, number, bins);
        for (int i = 0; i < NOISE_HISTOGRAMS; i++)
            if (bins[i] >= 0)
                histograms[i][bins[i]]++;
    }
    float quantiles[NOISE_HISTOGRAMS];
    for (int i = 0; i < NOISE_HISTOGRAMS; i++)
        quantiles[i] = noise_quantile(histograms[i], noise_percent(i));
    noise_conclude(plan, plane, quantiles);
}

static void find_related(const struct filter_plan *plan) {
    int votes[FILTER_MAX_REFERENCES] = {0};
    for (int number = 0; number < NOISE_SAMPLES; number++) {
        const struct noise_sample sample = noise_sample_at(&plan->planes[0], number);
        for (int i = 0; i < plan->reference_count; i++)
            votes[i] += shot_vote(plan, sample, i);
    }
    plan->findings->related = 0;
    for (int i = 0; i < plan->reference_count; i++)
        plan->findings->related |= (uint32_t)(votes[i] >= 0) << i;
}

static void pack_row(const struct filter_plan *plan, const struct filter_plane *plane, int y) {
    const float *from = plane->shrunk + y * plane->shape.pitch;
    const int width = plane->shape.width;
    uint8_t *out = plane->output + (ptrdiff_t)y * width * plan->sample_bytes;
    if (plan->sample_bytes == 1) {
        for (int x = 0; x < width; x++)
            out[x] = (uint8_t)packed_sample(from[x], 1);
        return;
    }
    for (int x = 0; x < width; x++)
        memcpy(out + 2 * x, &(uint16_t){(uint16_t)packed_sample(from[x], 2)}, 2);
}

RULE void shrink_row(const struct filter_plan *plan, int plane, int phase, int row) {
    for (int col = 0, cols = shrunk_columns(&plan->planes[plane].shape) / 4; col < cols;
         col += PIXELS_AT_ONCE)
        shrink_block(plan, plane, phase, col, row);
}

/* Each step follows close behind the one before, so that its rows are still in the cache. */
static void filter_plane(const struct filter_plan *restrict plan, int plane) {
    const struct plane_shape *shape = &plan->planes[plane].shape;
    for (int row = 0, strips = 0; row < shrunk_rows(shape) / 4; row++) {
        for (; strips * STRIP_ROWS - 2 < 4 * row + 4; strips++)
            for (int x = 0; x < blended_columns(shape); x += PIXELS_AT_ONCE)
                blend_strip(plan, plane, x, strips);
        for (int phase = 0; phase < SHRINK_PHASES; phase++)
            shrink_row(plan, plane, phase, row);
        for (int y = most(0, 4 * row - 2); y < least(shape->height, 4 * row + 2); y++)
            pack_row(plan, &plan->planes[plane], y);
    }
}

static void filter(const struct filter_plan *plan) {
    for (int plane = 0; plane < plan->plane_count; plane++)
        measure_noise(plan, plane);
    find_related(plan);
    for (int plane = 0; plane < plan->plane_count; plane++)
        filter_plane(plan, plane);
}

#define FILTER_ROUTINES                                                                                      \
    { unpack, predict, filter }
