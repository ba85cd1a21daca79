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

/* A tile or a strip touches more rows than a CPU's own prefetcher follows. While the one at `x` is worked on,
 * this fetches its share of the next so many rows, from `row` on. */
RULE void fetch_ahead(const void *samples, const struct plane_shape *shape, int row, int rows, int x) {
    enum { LINE_SAMPLES = 32 };
    const uint16_t *first = (const uint16_t *)samples + row * shape->pitch + x * rows;
    for (int i = 0; row + rows < shape->height && i < rows * PIXELS_AT_ONCE; i += LINE_SAMPLES)
        __builtin_prefetch(first + i, 0, 2);
}

static void predict(const struct filter_plan *restrict plan, int reference) {
    for (int index = 0; index < plan->plane_count; index++) {
        const struct filter_plane *plane = &plan->planes[index];
        for (int row = 0, rows = tile_rows(&plane->shape); row < rows; row++) {
            for (int x = 0, width = tile_columns(&plane->shape) * TILE; x < width; x += PIXELS_AT_ONCE) {
                fetch_ahead(plane->current, &plane->shape, (row + 1) * TILE, TILE, x);
                fetch_ahead(plane->references[reference], &plane->shape, (row + 2) * TILE, TILE, x);
                fetch_ahead(plane->differences[reference], &plane->shape, (row + 1) * TILE, TILE, x);
                predict_tile(plan, index, reference, x / TILE, row, x % TILE);
            }
        }
    }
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

static void compare_references(const struct filter_plan *plan) {
    int votes[FILTER_MAX_REFERENCES] = {0}, gains[FILTER_MAX_REFERENCES][NOISE_BINS] = {{0}};
    for (int number = 0; number < NOISE_SAMPLES; number++) {
        const struct noise_sample sample = noise_sample_at(&plan->planes[0], number);
        for (int i = 0; i < plan->reference_count; i++) {
            const struct mismatch mismatch = noise_mismatch(&plan->planes[0], i, sample.first);
            votes[i] += shot_vote(plan, sample, mismatch);
            if (is_unclipped(sample))
                gains[i][gain_bin(sample, mismatch)]++;
        }
    }
    plan->findings->related = 0;
    for (int i = 0; i < plan->reference_count; i++) {
        plan->findings->related |= (uint32_t)(votes[i] >= 0) << i;
        plan->findings->gains[i] = gain_of(gains[i]);
    }
}

static void match_exposures(const struct filter_plan *restrict plan) {
    const struct plane_shape *shape = &plan->planes[0].shape;
    for (int i = 0; i < plan->reference_count; i++)
        for (int row = 0; plan->findings->gains[i] != 0 && row < tile_rows(shape); row++)
            for (int col = 0; col < tile_columns(shape); col++)
                for (int lane = 0; lane < TILE; lane += PIXELS_AT_ONCE)
                    match_exposure(plan, i, col, row, lane);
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

static void blend_across(const struct filter_plan *restrict plan, int index, int strip) {
    const struct filter_plane *plane = &plan->planes[index];
    for (int x = 0; x < blended_columns(&plane->shape); x += PIXELS_AT_ONCE) {
        fetch_ahead(plane->current, &plane->shape, (strip + 1) * STRIP_ROWS, STRIP_ROWS, x);
        for (int i = 0; i < plan->reference_count; i++)
            fetch_ahead(plane->differences[i], &plane->shape, (strip + 1) * STRIP_ROWS, STRIP_ROWS, x);
        blend_strip(plan, index, x, strip);
    }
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
            blend_across(plan, plane, strips);
        for (int phase = 0; phase < SHRINK_PHASES; phase++)
            shrink_row(plan, plane, phase, row);
        for (int y = most(0, 4 * row - 2); y < least(shape->height, 4 * row + 2); y++)
            pack_row(plan, &plan->planes[plane], y);
    }
}

static void filter(const struct filter_plan *plan) {
    for (int plane = 0; plane < plan->plane_count; plane++)
        measure_noise(plan, plane);
    compare_references(plan);
    match_exposures(plan);
    for (int plane = 0; plane < plan->plane_count; plane++)
        filter_plane(plan, plane);
}

#define FILTER_ROUTINES                                                                                      \
    { unpack, predict, filter }
