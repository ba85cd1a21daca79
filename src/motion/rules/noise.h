/* The rules that measure a frame's noise and its references' exposure, and find those that lie beyond a cut.
 * They look at a grid of sample blocks, and count in histograms, so the order of the blocks does not matter.
 */
#pragma once

#include "motion/rules/filter_plan.h"

enum {
    /* A histogram has 16 bins to an octave, of variances in 64ths. */
    NOISE_BINS = 16 * 28,
    /* After one for each reference's squared differences come these. */
    OF_VARIANCE = FILTER_MAX_REFERENCES,
    OF_DETAIL,       /* the finest */
    OF_ROUGH_DETAIL, /* that of the blocks that are not smooth */
    OF_PURE_NOISE,   /* the variance of those that hold nothing else */
    NOISE_HISTOGRAMS,
    /* Near black and white the noise is clipped. */
    DARKEST_SAMPLE = 4 * 20,
    BRIGHTEST_SAMPLE = 4 * 232,
    /* In 64ths. A block with less detail is smooth, as rounding to 8 bits leaves a third of this. */
    ROUGH_DETAIL = 64 * 16 / 4,
    /* A histogram of gains has steps of 1/1024 either way from its middle, which reaches about 22%. */
    GAIN_STEPS = 1024,
};

/* A block's variances, in 64ths of a squared level. */
struct noise_sample {
    int first; /* its offset in the plane */
    int mean, variance, detail;
};

RULE int noise_bin(int value) {
    return least(log_scale(value + 1) >> 4, NOISE_BINS - 1);
}

/* The second difference of four pixels, which a smooth picture and straight edges leave at zero. */
RULE int twist_at(const uint16_t *pixel, int pitch) {
    return pixel[0] - pixel[1] - pixel[pitch] + pixel[pitch + 1];
}

RULE struct noise_sample noise_sample_at(const struct filter_plane *plane, int number) {
    const struct plane_shape *shape = &plane->shape;
    struct noise_sample sample = {0, 0, 0, 0};
    sample.first = number / NOISE_SAMPLES_ACROSS * most(0, shape->height - TILE) /
                       (NOISE_SAMPLES_ACROSS - 1) * shape->pitch +
                   number % NOISE_SAMPLES_ACROSS * most(0, shape->width - TILE) / (NOISE_SAMPLES_ACROSS - 1);
    int sum = 0, squares = 0, twists = 0;
    for (int y = 0; y < TILE; y++) {
        const uint16_t *row = plane->current + sample.first + y * shape->pitch;
        LANEWISE
        for (int x = 0; x < TILE; x++) {
            const int twist = twist_at(row + x, shape->pitch);
            sum += row[x];
            squares += row[x] * row[x];
            twists += twist * twist;
        }
    }
    sample.mean = sum / (TILE * TILE);
    sample.variance = squares - (int)((int64_t)sum * sum / (TILE * TILE));
    sample.detail = twists / 4;
    return sample;
}

/* Noise is in every pixel, but text and drawings leave gaps. So this halves a block's typical twist for as
 * long as three in eight are below an eighth of that. In faint detail, rounding alone makes gaps. */
RULE int dense_detail(const struct filter_plane *plane, struct noise_sample sample) {
    int detail = sample.detail;
    ROLLED
    for (; sample.detail >= 16 * ROUGH_DETAIL && detail >= 64; detail /= 4) {
        int gaps = 0;
        for (int y = 0; y < TILE; y++) {
            const uint16_t *row = plane->current + sample.first + y * plane->shape.pitch;
            LANEWISE
            for (int x = 0; x < TILE; x++) {
                const int twist = twist_at(row + x, plane->shape.pitch);
                gaps += twist * twist <= detail >> 10;
            }
        }
        if (8 * gaps < 3 * TILE * TILE)
            break;
    }
    return detail;
}

/* The sum and the variance of a reference's differences in that block. */
struct mismatch {
    int sum, variance;
};

RULE struct mismatch noise_mismatch(const struct filter_plane *plane, int reference, int first) {
    int sum = 0;
    int64_t squares = 0;
    for (int y = 0; y < TILE; y++) {
        const int16_t *row = plane->differences[reference] + first + y * plane->shape.pitch;
        uint32_t row_squares = 0;
        LANEWISE
        for (int x = 0; x < TILE; x++) {
            sum += row[x];
            row_squares += (uint32_t)(row[x] * row[x]);
        }
        squares += row_squares;
    }
    const struct mismatch mismatch = {
        sum, (int)((squares - (int64_t)sum * sum / (TILE * TILE)) / (DIFFERENCE_STEPS * DIFFERENCE_STEPS))};
    return mismatch;
}

RULE bool is_unclipped(struct noise_sample sample) {
    return sample.mean >= DARKEST_SAMPLE && sample.mean <= BRIGHTEST_SAMPLE;
}

/* Gives the block's bin in each histogram, or -1. One that is blank says nothing about the noise, and one
 * that is nearly black or white understates it. Pure noise is as strong from pixel to pixel, and from frame
 * to frame, as over the block. */
RULE void noise_bins(const struct filter_plan *plan, int index, int number, int *bins) {
    const struct filter_plane *plane = &plan->planes[index];
    const struct noise_sample sample = noise_sample_at(plane, number);
    const bool counts = sample.variance && (index || is_unclipped(sample));
    const int detail = dense_detail(plane, sample);
    bool is_pure = plan->reference_count && detail >= 8 * ROUGH_DETAIL &&
                   detail >= sample.variance - sample.variance / 3 && detail / 2 < sample.variance;
    ROLLED
    for (int i = 0; i < FILTER_MAX_REFERENCES; i++) {
        bins[i] = -1;
        if (i >= plan->reference_count || !(counts || is_pure))
            continue;
        const int mismatch = noise_mismatch(plane, i, sample.first).variance;
        bins[i] = counts ? noise_bin(mismatch / 2) : -1;
        is_pure = is_pure && mismatch >= sample.variance;
    }
    bins[OF_VARIANCE] = counts ? noise_bin(sample.variance) : -1;
    bins[OF_DETAIL] = counts ? noise_bin(detail) : -1;
    bins[OF_ROUGH_DETAIL] = sample.detail >= ROUGH_DETAIL ? noise_bin(detail) : -1;
    bins[OF_PURE_NOISE] = is_pure ? noise_bin(sample.variance) : -1;
}

/* The bin below which so many percent of the blocks lie; or -1 if too few were counted. */
RULE int quantile_bin(const int *histogram, int percent) {
    int total = 0;
    for (int i = 0; i < NOISE_BINS; i++)
        total += histogram[i];
    int bin = 0;
    for (int below = histogram[0]; 100 * below < percent * total; below += histogram[bin])
        bin++;
    return 32 * total < NOISE_SAMPLES ? -1 : bin;
}

/* That bin's variance, or 0. */
RULE float noise_quantile(const int *histogram, int percent) {
    const int bin = quantile_bin(histogram, percent);
    return bin <= 0 ? 0 : (float)(1 << bin / 16) * (1 + ((float)(bin % 16) + 0.5F) / 16) / 64;
}

RULE int noise_percent(int histogram) {
    return histogram < FILTER_MAX_REFERENCES || histogram == OF_PURE_NOISE ? 40 : 15;
}

/* The quantiles lie below the noise's variance by about these factors. */
static const float MISMATCH_BIAS = 1.15F, FLAT_BIAS = 1.5F;
/* Even clean video is averaged over differences this small, which an encoder would spend bits on and not
 * keep. */
static const float LEAST_TEMPORAL = 48, LEAST_SPATIAL = 6;
/* So much of the finest detail is taken to be the picture's own. */
static const float OWN_DETAIL = 8;
/* Noise that has been through a codec lasts for several frames, so up to this much of the furthest
 * reference's excess counts. */
static const float LASTING_NOISE = 32;
/* Codecs and scaling make noise coarse. It may exceed the finest detail by this much and this factor; more is
 * a change of the picture. */
static const float COARSE_NOISE = 16 * 16, COARSE_PER_FINE = 32;

/* From the quantile of each histogram. If the closest reference is a repeat, the next is taken. Noise cannot
 * exceed the variance of flat blocks, and the Wiener filter is only for noise that is as fine as the pixels.
 * Pure noise outweighs smooth parts, such as the blurred panels beside upright video, but not clean detail.
 */
RULE void noise_conclude(const struct filter_plan *plan, int index, const float *quantiles) {
    float closest = INFINITY, furthest = 0;
    for (int i = 0; i < plan->reference_count; i++) {
        closest = quantiles[i] > 0 ? lesser(closest, quantiles[i]) : closest;
        furthest = greater(furthest, quantiles[i]);
    }
    closest = plan->reference_count ? lesser(closest, furthest) : INFINITY;
    const float in_time = MISMATCH_BIAS * closest + lesser(greater(0, furthest - closest), LASTING_NOISE);
    const float fine = FLAT_BIAS * quantiles[OF_DETAIL];
    const float rough = FLAT_BIAS * quantiles[OF_ROUGH_DETAIL];
    const float pure = 4 * rough < quantiles[OF_PURE_NOISE] ? 0 : lesser(quantiles[OF_PURE_NOISE], rough);
    const float ceiling = lesser(FLAT_BIAS * quantiles[OF_VARIANCE], COARSE_NOISE + COARSE_PER_FINE * fine);
    const float temporal = greater(greater(lesser(in_time, ceiling), pure), LEAST_TEMPORAL);
    const float spatial =
        greater(greater(lesser(MISMATCH_BIAS * closest, fine), pure) - OWN_DETAIL, LEAST_SPATIAL);
    const float scale = plan->strength * plan->strength, tolerance = 4 * plan->tolerance;
    plan->findings->temporal[index] = tolerance > 0 ? tolerance * tolerance : scale * temporal;
    plan->findings->spatial[index] = tolerance > 0 ? 0 : scale * spatial;
}

/* Whether a block of luma says that the reference shows the same shot, by explaining half of its detail, or
 * another. One with no detail beyond the noise cannot tell. A quarter of the blocks is enough for the same
 * shot. */
RULE int shot_vote(const struct filter_plan *plan, struct noise_sample sample, struct mismatch mismatch) {
    enum { LEAST_VARIANCE = 64 * 16 * 9 };
    const int noise = (int)(64 * lesser(plan->findings->temporal[0], 1e5F));
    if (sample.variance < 3 * noise + LEAST_VARIANCE)
        return 0;
    return 2 * (mismatch.variance - 2 * noise) < sample.variance - noise ? 3 : -1;
}

/* For a block of luma that is_unclipped(). */
RULE int gain_bin(struct noise_sample sample, struct mismatch mismatch) {
    const float gain = (float)mismatch.sum / (float)(DIFFERENCE_STEPS * TILE * TILE * sample.mean);
    return within(NOISE_BINS / 2 + nearest_int(GAIN_STEPS * gain), 0, NOISE_BINS - 1);
}

/* The blocks' median, unless it is so slight that noise could give it. */
RULE float gain_of(const int *histogram) {
    const int bin = quantile_bin(histogram, 50);
    return bin < 0 || abs(bin - NOISE_BINS / 2) <= 1 ? 0 : (float)(2 * bin - NOISE_BINS) / (2 * GAIN_STEPS);
}
