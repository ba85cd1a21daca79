#include "scene/overlap.h"

#include <stdlib.h>

enum {
    /* Thumbnails are at most so many cells long, so that chance does as well at any size. */
    THUMBNAIL_SIDE = 48,
    /* A slope of this much has half of the weight of the steepest. */
    FAINT_SLOPE = APPEARANCE_MEAN_UNIT / 4,
    SLOPE_UNIT = 256,
    /* A shift must leave a part in so many of the picture in view. */
    LEAST_OVERLAP = 4,
    /* Neighbours whose vectors differ by no more than this are one patch. */
    PATCH_TOLERANCE = 8 * QUARTERS,
};

/* Unrelated pictures reach each of these about once in a few hundred pairs. A correlation is multiplied by
 * the root of its number of cells, and chance does better where it has every shift to choose from. */
static const float significant_at_rest = 3.5F;
static const float significant_when_shifted = 5.5F;
/* The best shift's score over the root mean square of them all. */
static const float least_peak_to_sidelobe = 5;
/* Shares of the area. A caption or a logo stays at rest through a cut. */
static const float least_moved_patches = 0.03F;
static const float least_resting_patches = 0.07F;

static bool matches(const struct field *field, int index) {
    const struct appearance *block = &field->planes.appearance[index];
    return block->variance >= APPEARANCE_VARIANCE_UNIT && 2 * block->residual <= block->variance;
}

static bool are_near(struct vector a, struct vector b, int tolerance) {
    return abs(a.dx - b.dx) <= tolerance && abs(a.dy - b.dy) <= tolerance;
}

/* A lone block finds a match in any picture. Neighbours that find theirs side by side seldom do. */
static bool patches_are_found(const struct field *field, struct area area) {
    const struct vector *vectors = field->planes.vectors;
    int count = 0, moved = 0, resting = 0;
    for (int row = area.top + 1; row < area.bottom; row++) {
        for (int col = area.left + 1; col < area.right; col++, count++) {
            const int index = row * field->cols + col;
            const int above = index - field->cols;
            if (!matches(field, index) || !matches(field, index - 1) || !matches(field, above) ||
                !are_near(vectors[index], vectors[index - 1], PATCH_TOLERANCE) ||
                !are_near(vectors[index], vectors[above], PATCH_TOLERANCE))
                continue;
            const bool rests = are_near(vectors[index], (struct vector){0, 0}, QUARTERS);
            resting += rests;
            moved += !rests;
        }
    }
    return (float)moved > least_moved_patches * (float)count ||
           (float)resting > least_resting_patches * (float)count;
}

struct thumbnail {
    int cols, rows;
    /* Across and down for each cell. Their sign counts for more than their size, so that faint ground
     * outweighs a bright object on it, and the exposure does not matter. */
    int16_t slopes[2][THUMBNAIL_SIDE][THUMBNAIL_SIDE];
};

static int cell_mean(const struct field *field, int left, int top, int side, bool reference) {
    int sum = 0;
    for (int row = top; row < top + side; row++) {
        const struct appearance *blocks = &field->planes.appearance[row * field->cols];
        for (int col = left; col < left + side; col++)
            sum += reference ? blocks[col].rest_mean : blocks[col].mean;
    }
    return sum / (side * side);
}

static int16_t flatten(int slope) {
    return (int16_t)(SLOPE_UNIT * slope / (abs(slope) + FAINT_SLOPE));
}

static void thumbnail_draw(struct thumbnail *self, const struct field *field, struct area area,
                           bool reference) {
    const int cols = area.right - area.left;
    const int rows = area.bottom - area.top;
    const int side = divide_up(max_int(1, max_int(cols, rows)), THUMBNAIL_SIDE);
    int above[THUMBNAIL_SIDE] = {0};
    self->cols = cols / side - 1;
    self->rows = rows / side - 1;
    for (int y = 0; y <= self->rows; y++) {
        for (int x = 0; x <= self->cols; x++) {
            const int mean = cell_mean(field, area.left + x * side, area.top + y * side, side, reference);
            if (x && y) {
                self->slopes[0][y - 1][x - 1] = flatten(mean - above[x - 1]);
                self->slopes[1][y - 1][x - 1] = flatten(mean - above[x]);
            }
            above[x] = mean;
        }
    }
}

/* Of the slopes along one axis, where the thumbnails overlap when the second is shifted. */
static float significance(const struct thumbnail pair[2], int axis, int dx, int dy) {
    const int cols = pair->cols - abs(dx);
    const int rows = pair->rows - abs(dy);
    int a_sum = 0, b_sum = 0, a_squares = 0, b_squares = 0, products = 0;
    for (int y = 0; y < rows; y++) {
        const int16_t *a = &pair[0].slopes[axis][y + max_int(0, -dy)][max_int(0, -dx)];
        const int16_t *b = &pair[1].slopes[axis][y + max_int(0, dy)][max_int(0, dx)];
        for (int x = 0; x < cols; x++) {
            a_sum += a[x];
            b_sum += b[x];
            a_squares += a[x] * a[x];
            b_squares += b[x] * b[x];
            products += a[x] * b[x];
        }
    }
    const double count = cols * rows;
    const double spreads =
        (count * a_squares - (double)a_sum * a_sum) * (count * b_squares - (double)b_sum * b_sum);
    return spreads > 0 ? (float)((count * products - (double)a_sum * b_sum) * sqrt(count / spreads)) : 0;
}

/* The significance of each shift, from the most negative; or 0 where too little overlaps. */
struct shifts {
    int cols, rows;
    float scores[2 * THUMBNAIL_SIDE][2 * THUMBNAIL_SIDE];
};

/* A shift that ends between two cells shares its score between them, so sums are taken over a window. */
static bool has_clear_peak(const struct shifts *shifts, int window_cols, int window_rows) {
    float peak = 0, squares = 0;
    int count = 0;
    for (int y = 0; y + window_rows <= shifts->rows; y++) {
        for (int x = 0; x + window_cols <= shifts->cols; x++) {
            float sum = 0;
            for (int i = 0; i < window_cols * window_rows; i++)
                sum += shifts->scores[y + i / window_cols][x + i % window_cols];
            peak = sum > peak ? sum : peak;
            squares += sum * sum;
            count += shifts->scores[y][x] != 0;
        }
    }
    return peak * peak * (float)count > least_peak_to_sidelobe * least_peak_to_sidelobe * squares;
}

/* It reaches much further than the search does, if only to the nearest cell. */
static bool background_is_found(const struct field *field, struct area area) {
    struct thumbnail pair[2] = {0};
    thumbnail_draw(&pair[0], field, area, false);
    thumbnail_draw(&pair[1], field, area, true);
    const int cols = pair->cols;
    const int rows = pair->rows;
    struct shifts shifts = {.cols = 2 * cols - 1, .rows = 2 * rows - 1};
    for (int dy = 1 - rows; dy < rows; dy++) {
        for (int dx = 1 - cols; dx < cols; dx++) {
            if (LEAST_OVERLAP * (cols - abs(dx)) * (rows - abs(dy)) < cols * rows)
                continue;
            const float score = (significance(pair, 0, dx, dy) + significance(pair, 1, dx, dy)) / 2;
            if (score > (dx || dy ? significant_when_shifted : significant_at_rest))
                return true;
            shifts.scores[dy + rows - 1][dx + cols - 1] = score;
        }
    }
    return has_clear_peak(&shifts, 1, 1) || has_clear_peak(&shifts, 2, 1) || has_clear_peak(&shifts, 1, 2) ||
           has_clear_peak(&shifts, 2, 2);
}

bool overlap_is_found(const struct field *field, struct area area) {
    return patches_are_found(field, area) || background_is_found(field, area);
}
