/* Points and upright rectangles, in pixels. Any thread. */
#pragma once

#include <math.h>
#include <stdbool.h>

struct point {
    float x, y;
};

struct box {
    float left, top, right, bottom;
};

/* Unlike fminf() and fmaxf(), each is one instruction. */
static inline float min_float(float a, float b) {
    return a < b ? a : b;
}

static inline float max_float(float a, float b) {
    return a > b ? a : b;
}

static inline float point_dot(struct point a, struct point b) {
    return a.x * b.x + a.y * b.y;
}

static inline float point_length(struct point point) {
    return sqrtf(point_dot(point, point));
}

static inline struct point point_plus(struct point a, struct point b) {
    return (struct point){a.x + b.x, a.y + b.y};
}

static inline struct point point_minus(struct point a, struct point b) {
    return (struct point){a.x - b.x, a.y - b.y};
}

static inline struct point point_times(struct point point, float factor) {
    return (struct point){point.x * factor, point.y * factor};
}

/* That share of the way from `a` to `b`. */
static inline struct point point_towards(struct point a, struct point b, float share) {
    return (struct point){a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)};
}

static inline struct point box_centre(struct box box) {
    return (struct point){(box.left + box.right) / 2, (box.top + box.bottom) / 2};
}

static inline struct point box_size(struct box box) {
    return (struct point){box.right - box.left, box.bottom - box.top};
}

static inline struct box box_around(struct point centre, struct point size) {
    return (struct box){centre.x - size.x / 2, centre.y - size.y / 2, centre.x + size.x / 2,
                        centre.y + size.y / 2};
}

static inline struct box box_moved(struct box box, struct point by) {
    return (struct box){box.left + by.x, box.top + by.y, box.right + by.x, box.bottom + by.y};
}

static inline struct box box_grown(struct box box, float margin) {
    return (struct box){box.left - margin, box.top - margin, box.right + margin, box.bottom + margin};
}

static inline bool box_contains(struct box box, struct point point) {
    return point.x >= box.left && point.x <= box.right && point.y >= box.top && point.y <= box.bottom;
}

static inline float box_area(struct box box) {
    return fmaxf(0, box.right - box.left) * fmaxf(0, box.bottom - box.top);
}

/* It has no area if they do not overlap. */
static inline struct box box_overlap(struct box a, struct box b) {
    return (struct box){fmaxf(a.left, b.left), fmaxf(a.top, b.top), fminf(a.right, b.right),
                        fminf(a.bottom, b.bottom)};
}

static inline struct box box_union(struct box a, struct box b) {
    return (struct box){fminf(a.left, b.left), fminf(a.top, b.top), fmaxf(a.right, b.right),
                        fmaxf(a.bottom, b.bottom)};
}
