/* The pyramid search with AVX2. Its filters go down the rows first, into a buffer whose ends repeat. */
#include "motion/x86/primitives_avx2.h"

#include "motion/host_loops.h"
#include "motion/routines.h"

#include <string.h>

enum { LANES = 16, EDGE = 2, ROW_BUFFER = EDGE + PLANE_MAX_SIDE + LANES + EDGE };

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

RULE __m256i load_lanes(const int16_t *from) {
    return _mm256_loadu_si256((const __m256i_u *)from);
}

RULE __m256i line_of(__m256i size, short base, int shift) {
    return _mm256_srli_epi16(_mm256_add_epi16(_mm256_set1_epi16(base), size), shift);
}

RULE __m256i compress(__m256i gradient) {
    __m256i size = _mm256_abs_epi16(gradient);
    __m256i tripled = _mm256_add_epi16(size, _mm256_add_epi16(size, size));
    __m256i value = _mm256_min_epi16(_mm256_min_epi16(line_of(tripled, 8, 4), line_of(size, 104, 4)),
                                     _mm256_min_epi16(line_of(size, 1184, 6), line_of(size, 27 << 10, 10)));
    return _mm256_add_epi16(_mm256_sign_epi16(value, gradient), _mm256_set1_epi16(FEATURE_FLAT));
}

RULE __m256i sixteen_features(const int16_t *blurs, const int16_t *slopes) {
    __m256i inner = _mm256_sub_epi16(load_lanes(blurs + 1), load_lanes(blurs - 1));
    __m256i outer = _mm256_sub_epi16(load_lanes(blurs + 2), load_lanes(blurs - 2));
    __m256i across = _mm256_add_epi16(outer, _mm256_add_epi16(inner, inner));
    __m256i sides = _mm256_add_epi16(load_lanes(slopes - 1), load_lanes(slopes + 1));
    __m256i down = _mm256_add_epi16(sides, _mm256_slli_epi16(load_lanes(slopes), 1));
    return _mm256_or_si256(compress(across), _mm256_slli_epi16(compress(down), 8));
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
        for (; x + LANES <= width; x += LANES)
            _mm256_storeu_si256((__m256i_u *)(out + x * FEATURE_BYTES),
                                sixteen_features(blurs + x, slopes + x));
        __m256i last = sixteen_features(blurs + x, slopes + x);
        memcpy(out + x * FEATURE_BYTES, &last, (size_t)(width - x) * FEATURE_BYTES);
    }
}

enum { MEDIAN_CELLS = MEDIAN_SIDE * MEDIAN_SIDE, MEDIAN_REACH = MEDIAN_SIDE / 2, CELLS_AT_ONCE = 8 };

/* Each cell's shade, under both components of its vector. */
RULE __m256i eight_shades(const uint8_t *from) {
    __m128i shades = _mm_loadu_si64(from);
    return _mm256_cvtepu8_epi16(_mm_unpacklo_epi8(shades, shades));
}

/* median_cell() for eight cells away from the sides: sixteen searches by halves, in step. */
static void eight_medians(const struct pyramid_level *level, const struct cell_grid *grid, int buffer,
                          int col, int row) {
    const int index = row * level->cols + col;
    const __m256i own_shades = eight_shades(grid->shade + index);
    __m256i values[MEDIAN_CELLS];
    __m256i weights[MEDIAN_CELLS];
    __m256i low = _mm256_set1_epi16(INT16_MAX);
    __m256i high = _mm256_set1_epi16(INT16_MIN);
    __m256i total = _mm256_setzero_si256();
    UNROLLED
    for (int i = 0; i < MEDIAN_CELLS; i++) {
        int source = within(row + i / MEDIAN_SIDE - MEDIAN_REACH, 0, level->rows - 1) * level->cols + col +
                     i % MEDIAN_SIDE - MEDIAN_REACH;
        __m256i apart = _mm256_abs_epi16(_mm256_sub_epi16(own_shades, eight_shades(grid->shade + source)));
        __m256i alike = _mm256_sub_epi16(_mm256_set1_epi16(MOST_ALIKE), _mm256_srli_epi16(apart, 1));
        weights[i] = i == MEDIAN_CELLS / 2 ? _mm256_set1_epi16(MOST_ALIKE * MEDIAN_OWN_WEIGHT)
                                           : _mm256_max_epi16(alike, _mm256_set1_epi16(LEAST_ALIKE));
        values[i] = load_lanes(&grid->vectors[buffer][source].dx);
        low = _mm256_min_epi16(low, values[i]);
        high = _mm256_max_epi16(high, values[i]);
        total = _mm256_add_epi16(total, weights[i]);
    }
    while (_mm256_movemask_epi8(_mm256_cmpgt_epi16(high, low))) {
        __m256i middle = _mm256_srai_epi16(_mm256_add_epi16(low, high), 1); /* vectors have 15 bits */
        __m256i above = _mm256_setzero_si256();
        UNROLLED
        for (int i = 0; i < MEDIAN_CELLS; i++)
            above =
                _mm256_add_epi16(above, _mm256_and_si256(weights[i], _mm256_cmpgt_epi16(values[i], middle)));
        __m256i rise = _mm256_cmpgt_epi16(_mm256_add_epi16(above, above), total);
        low = _mm256_blendv_epi8(low, _mm256_add_epi16(middle, _mm256_set1_epi16(1)), rise);
        high = _mm256_blendv_epi8(middle, high, rise);
    }
    _mm256_storeu_si256((__m256i_u *)&grid->vectors[!buffer][index], low);
}

static void run_median(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    const struct pyramid_level *level = &plan->levels[step->level];
    for (int row = 0; row < level->rows; row++) {
        for (int col = 0; col < level->cols;) {
            bool inside = col >= MEDIAN_REACH && col + CELLS_AT_ONCE + MEDIAN_REACH <= level->cols;
            if (inside)
                eight_medians(level, &level->grids[direction], step->buffer, col, row);
            else
                median_cell(plan, step, direction, col, row);
            col += inside ? CELLS_AT_ONCE : 1;
        }
    }
}

static void any_step(const struct pyramid_plan *plan, const struct pyramid_step *step, int direction) {
    (step->kind == STEP_MEDIAN ? run_median : run_step)(plan, step, direction);
}

const struct routines avx2_routines = {"AVX2", full_search_avx2, halve, features, any_step, run_finish};
/* Only the full search has code of its own. */
const struct routines avx512_routines = {"AVX-512", full_search_avx512, halve,
                                         features,  any_step,           run_finish};
