#include "scene/camera_motion.h"

#include "scene/zone_map.h"

#include <math.h>

enum {
    MIN_SAMPLES = 3,
    /* Were only 40% of the samples background, the chance that no pair is all background would be 0.4%. */
    GUESSES = 32,
};

/* Squares of pixels.
 */
static const float guess_tolerance = 1.0F;
static const float refining_tolerances[] = {2.25F, 1.0F, 0.36F, 0.25F};
/* A camera that seems to move less is still. */
static const float noise_floor = 0.005F;

void samples_take(struct samples *samples, const struct field *field, const uint32_t *zones) {
    const int spacing = landmark_spacing(field->cols, field->rows);
    int count = samples->sites = 0;
    for (int row = spacing / 2; row < field->rows; row += spacing) {
        for (int col = spacing / 2; col < field->cols && count < MAX_SAMPLES; col += spacing) {
            const int index = row * field->cols + col;
            const struct appearance *block = &field->planes.appearance[index];
            const struct vector vector = field->planes.vectors[index];
            samples->index[count] = index;
            samples->x[count] = block_centre(col, field->block, field->width);
            samples->y[count] = block_centre(row, field->block, field->height);
            samples->dx[count] = (float)vector.dx / QUARTERS + (float)block->nudge_x / NUDGE_UNIT;
            samples->dy[count] = (float)vector.dy / QUARTERS + (float)block->nudge_y / NUDGE_UNIT;
            count += block->is_landmark && zones[index] != BLOCK_IS_MASKED;
            samples->sites++;
        }
    }
    samples->count = count;
}

static inline float squared_miss(const struct samples *samples, struct similarity map, int i) {
    const struct point wanted = similarity_at(map, samples->x[i], samples->y[i]);
    const float across = samples->dx[i] - wanted.x;
    const float down = samples->dy[i] - wanted.y;
    return across * across + down * down;
}

struct support {
    int votes;
    float worth;
};

/* The samples' places in steps of 32 pixels, so that the sums fit. */
struct coarse_places {
    int16_t x[MAX_SAMPLES], y[MAX_SAMPLES];
};

static void find_coarse_places(struct coarse_places *places, const struct samples *samples) {
    const float step = 32;
    for (int i = 0; i < samples->count; i++) {
        places->x[i] = (int16_t)(samples->x[i] / step);
        places->y[i] = (int16_t)(samples->y[i] / step);
    }
}

/* A near miss counts for less, or a slight zoom could pass between two objects and claim both. An object may
 * have more detail than the background, but the background is spread wider. */
static struct support support(const struct samples *samples, const struct coarse_places *places,
                              struct similarity map) {
    int votes = 0, x_sum = 0, y_sum = 0, squares = 0;
    for (int i = 0; i < samples->count; i++) {
        const float miss = squared_miss(samples, map, i);
        const int16_t vote = (int16_t)((miss <= guess_tolerance) + (miss <= guess_tolerance / 4) +
                                       (miss <= guess_tolerance / 16));
        const int16_t x = (int16_t)(vote * places->x[i]), y = (int16_t)(vote * places->y[i]);
        votes += vote;
        x_sum += x;
        y_sum += y;
        squares += x * places->x[i] + y * places->y[i];
    }
    const double spread = (double)votes * (squares + votes) - (double)x_sum * x_sum - (double)y_sum * y_sum;
    return (struct support){votes, (float)sqrt(spread)};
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
    struct coarse_places places;
    find_coarse_places(&places, samples);
    struct support best = support(samples, &places, *map);
    /* These pairs are as good as random, and always the same. */
    for (int guess = 1; guess <= GUESSES && best.votes < 5 * count / 2; guess++) {
        const struct similarity other =
            through(samples, guess * 618 % 1000 * count / 1000, guess * 414 % 1000 * count / 1000);
        const struct support score = support(samples, &places, other);
        if (score.worth > best.worth) {
            best = score;
            *map = other;
        }
    }
    for (size_t i = 0; i < COUNT_OF(refining_tolerances); i++)
        *map = refine(samples, *map, refining_tolerances[i]);
    float furthest = 0;
    for (int i = 0; i < count; i++) {
        const struct point moved = similarity_at(*map, samples->x[i], samples->y[i]);
        furthest = fmaxf(furthest, moved.x * moved.x + moved.y * moved.y);
    }
    if (furthest < noise_floor)
        *map = (struct similarity){0};
    return true;
}

struct camera_motion similarity_as_camera(struct similarity map) {
    return (struct camera_motion){map.dx, map.dy, hypot(1.0 + map.zoom, map.roll),
                                  atan2(map.roll, 1.0 + map.zoom) * 180 / M_PI};
}
