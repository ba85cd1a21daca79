#include "scene/camera_motion.h"

#include <math.h>

enum {
    MIN_SAMPLES = 3,
    /* Were only 40% of the samples background, the chance that no pair is all background would be 0.4%. */
    GUESSES = 32,
    /* Below this, a block is flat or a gentle ramp, and matches anywhere. */
    MIN_VARIANCE = 3 * APPEARANCE_VARIANCE_UNIT,
};

/* Squares of pixels. The first allows for a guess's error, and the last still takes in whole-pixel vectors.
 */
static const float guess_tolerance = 1.0F;
static const float refining_tolerances[] = {2.25F, 1.0F, 0.56F, 0.56F};

static bool is_telling(struct appearance block) {
    return block.variance >= MIN_VARIANCE && 2 * block.residual <= block.variance;
}

/* A step with no common factor visits every block once, and spreads the first visits evenly. */
static int spreading_step(int blocks) {
    for (int step = (int)(blocks * 0.618034) | 1;; step++) {
        int a = step;
        for (int b = blocks, rest = 0; b; a = b, b = rest)
            rest = a % b;
        if (a == 1)
            return step;
    }
}

void samples_take(struct samples *samples, const struct field *field) {
    enum { MAX_VISITS = 8 * MAX_SAMPLES };
    const int blocks = (int)field_blocks(field);
    const int step = spreading_step(blocks) % blocks;
    int count = 0;
    for (int visits = min_int(blocks, MAX_VISITS), index = 0; visits && count < MAX_SAMPLES; visits--) {
        index += index + step < blocks ? step : step - blocks;
        if (!is_telling(field->planes.appearance[index]))
            continue;
        samples->index[count] = index;
        samples->x[count] = block_centre(index % field->cols, field->block, field->width);
        samples->y[count] = block_centre(index / field->cols, field->block, field->height);
        samples->dx[count] = (float)field->planes.vectors[index].dx / QUARTERS;
        samples->dy[count++] = (float)field->planes.vectors[index].dy / QUARTERS;
    }
    samples->count = count;
}

static inline float squared_miss(const struct samples *samples, struct similarity map, int i) {
    const struct point wanted = similarity_at(map, samples->x[i], samples->y[i]);
    const float across = samples->dx[i] - wanted.x;
    const float down = samples->dy[i] - wanted.y;
    return across * across + down * down;
}

/* A near miss counts for less, or a slight zoom could pass between two things and claim both. */
static int support(const struct samples *samples, struct similarity map) {
    int score = 0;
    for (int i = 0; i < samples->count; i++) {
        const float miss = squared_miss(samples, map, i);
        score += (miss <= guess_tolerance) + (miss <= guess_tolerance / 4) + (miss <= guess_tolerance / 16);
    }
    return score;
}

static struct similarity through(const struct samples *s, int i, int j) {
    const float x = s->x[j] - s->x[i];
    const float y = s->y[j] - s->y[i];
    const float dx = s->dx[j] - s->dx[i];
    const float dy = s->dy[j] - s->dy[i];
    const float span = x * x + y * y + 1e-6F;
    struct similarity map = {.zoom = (x * dx + y * dy) / span, .roll = (x * dy - y * dx) / span};
    const struct point turned = similarity_at(map, s->x[i], s->y[i]);
    map.dx = s->dx[i] - turned.x;
    map.dy = s->dy[i] - turned.y;
    return map;
}

/* Least squares over the samples that are near the map. */
static struct similarity refine(const struct samples *s, struct similarity map, float tolerance) {
    double count = 0, x = 0, y = 0, dx = 0, dy = 0, spread = 0, outward = 0, around = 0;
    for (int i = 0; i < s->count; i++) {
        if (squared_miss(s, map, i) > tolerance)
            continue;
        count++;
        x += s->x[i];
        y += s->y[i];
        dx += s->dx[i];
        dy += s->dy[i];
        spread += s->x[i] * s->x[i] + s->y[i] * s->y[i];
        outward += s->x[i] * s->dx[i] + s->y[i] * s->dy[i];
        around += s->x[i] * s->dy[i] - s->y[i] * s->dx[i];
    }
    if (count < MIN_SAMPLES)
        return map;
    spread -= (x * x + y * y) / count;
    const double zoom = (outward - (x * dx + y * dy) / count) / spread;
    const double roll = (around - (x * dy - y * dx) / count) / spread;
    return (struct similarity){(float)((dx - zoom * x + roll * y) / count),
                               (float)((dy - roll * x - zoom * y) / count), (float)zoom, (float)roll};
}

bool similarity_fit(const struct samples *samples, struct similarity *map) {
    const int count = samples->count;
    *map = (struct similarity){0};
    if (count < MIN_SAMPLES)
        return false;
    int best = support(samples, *map);
    /* The samples are in no order of place, so these pairs are as good as random, and always the same. */
    for (int guess = 0; guess < GUESSES && best < 5 * count / 2; guess++) {
        const struct similarity other = through(samples, guess * 7 % count, (guess * 19 + 1) % count);
        const int score = support(samples, other);
        if (score > best) {
            best = score;
            *map = other;
        }
    }
    for (size_t i = 0; i < COUNT_OF(refining_tolerances); i++)
        *map = refine(samples, *map, refining_tolerances[i]);
    return true;
}

struct camera_motion similarity_as_camera(struct similarity map) {
    return (struct camera_motion){map.dx, map.dy, hypot(1.0 + map.zoom, map.roll),
                                  atan2(map.roll, 1.0 + map.zoom) * 180 / M_PI};
}
