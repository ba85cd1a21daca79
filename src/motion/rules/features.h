/* What the pyramid matches: halved frames, and their gradients. */
#pragma once

#include "motion/rules/plan.h"
#include "motion/rules/portable.h"

RULE const uint8_t *luma_row(const struct luma_pair *luma, int frame, int y) {
    return luma->pixels[frame] + within(y, 0, luma->height - 1) * luma->pitch;
}

/* Pixel (x, y) of the next level: a [1 3 3 1] filter each way. Less smoothing lets fine patterns alias. */
RULE uint8_t halve_pixel(const struct luma_pair *luma, int frame, int x, int y) {
    int last = luma->width - 1;
    int sum = 32;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        const uint8_t *row = luma_row(luma, frame, 2 * y - 1 + i);
        int across = row[most(2 * x - 1, 0)] + 3 * (row[2 * x] + row[least(2 * x + 1, last)]) +
                     row[least(2 * x + 2, last)];
        sum += i == 0 || i == 3 ? across : 3 * across;
    }
    return (uint8_t)(sum >> 6);
}

/* A gradient is a central difference after a [1 2 1] blur each way, in sixteenths of a level. */
RULE int blur_taps(int a, int b, int c) {
    return a + 2 * b + c;
}

RULE int slope_taps(int a, int b, int d, int e) {
    return e - a + 2 * (d - b);
}

/* Roughly 31 g / (|g| + 128). Faint texture then counts for nearly as much as strong edges, and a change of
 * contrast matters little. A change of brightness has already cancelled. */
CONSTANT_RULE uint8_t compress_gradient(int gradient) {
    int size = gradient < 0 ? -gradient : gradient;
    int value =
        least(least((size * 3 + 8) >> 4, (size + 104) >> 4), least((size + 1184) >> 6, 27 + (size >> 10)));
    return (uint8_t)(FEATURE_FLAT + (gradient < 0 ? -value : value));
}

/* One row's share of the two gradients at x. */
struct row_terms {
    int blur, slope;
};

RULE struct row_terms row_terms_at(const struct luma_pair *luma, int frame, int x, int y) {
    const uint8_t *row = luma_row(luma, frame, y);
    int pixels[5];
    UNROLLED
    for (int i = 0; i < 5; i++)
        pixels[i] = row[within(x - 2 + i, 0, luma->width - 1)];
    struct row_terms terms = {blur_taps(pixels[1], pixels[2], pixels[3]),
                              slope_taps(pixels[0], pixels[1], pixels[3], pixels[4])};
    return terms;
}

/* From the terms of rows y - 2 to y + 2. */
RULE void features_from(const struct row_terms *rows, uint8_t *out) {
    out[0] = compress_gradient(blur_taps(rows[1].slope, rows[2].slope, rows[3].slope));
    out[1] = compress_gradient(slope_taps(rows[0].blur, rows[1].blur, rows[3].blur, rows[4].blur));
}

/* Sums over a window, for a Lucas-Kanade step: x and y are the central differences of its features, and r is
 * four times what they differ by from their match. A larger r than this counts as no larger. */
enum { MOST_MISMATCH = 63 };

struct products {
    int xx, xy, yy, xr, yr, rr;
};

/* Between pixels, a feature is the sum of four of the square  a b / c d,  chosen so that their mean position
 * is (fx, fy) quarter pixels from a. That is as near to bilinear as whole weights come, and needs no
 * rounding. */
struct corner_weights {
    int a, b, c, d;
};

RULE struct corner_weights corner_weights_at(int fx, int fy) {
    int d = (fx * fy + 2) >> 2;
    struct corner_weights weights = {4 - fx - fy + d, fx - d, fy - d, d};
    return weights;
}
