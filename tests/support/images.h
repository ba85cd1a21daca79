/* Pictures for testing a search. */
#pragma once

#include "base/plane.h"

enum pattern {
    PATTERN_FLAT,    /* every candidate ties */
    PATTERN_NOISE,   /* none does */
    PATTERN_EXTREME, /* black or white at random */
    PATTERN_STRIPES, /* some tie, in every direction */
    PATTERN_SPARSE,  /* a few marks on a flat ground */
    PATTERN_SMOOTH,  /* detail at all scales, as in a photograph */
    PATTERNS
};

/* At a random alignment and stride, which may be negative, and with no byte to spare at its end. */
struct image {
    struct plane plane;
    uint8_t *memory;
};

struct image image_create(uint64_t *random, int width, int height);
void image_fill(struct image *image, uint64_t *random, enum pattern pattern);
void image_fill_value(struct image *image, uint8_t value);

/* Makes (dx, dy) the true vector from `image` to `reference`, and adds noise of up to `noise` levels. */
void image_fill_shifted(struct image *image, const struct image *reference, int dx, int dy, uint64_t *random,
                        int noise);

void image_free(struct image *image);
