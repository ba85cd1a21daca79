/* A robust fit of one shift, scale and angle to a field's vectors. Any thread. */
#pragma once

#include "base/field.h"
#include "scene/box.h"

enum { MAX_SAMPLES = 1024 };

/* At (x, y) pixels from the frame's centre, the vector is (zoom x - roll y + dx, roll x + zoom y + dy). */
struct similarity {
    float dx, dy, zoom, roll;
};

static inline struct point similarity_at(struct similarity map, float x, float y) {
    return (struct point){map.zoom * x - map.roll * y + map.dx, map.roll * x + map.zoom * y + map.dy};
}

/* A field's landmarks, in pixels. */
struct samples {
    int count, sites; /* the latter could have been landmarks */
    int index[MAX_SAMPLES];
    float x[MAX_SAMPLES], y[MAX_SAMPLES], dx[MAX_SAMPLES], dy[MAX_SAMPLES];
};

/* Leaves out what the map of zones has masked. */
void samples_take(struct samples *samples, const struct field *field, const uint32_t *zones);

/* The map that most samples agree on. Returns false if there are too few to tell. */
bool similarity_fit(const struct samples *samples, struct similarity *map);

struct camera_motion similarity_as_camera(struct similarity map);

/* Of a block's pixels inside the frame, from the frame's centre. */
static inline float block_centre(int place, int block, int side) {
    return (float)(place * block + min_int((place + 1) * block, side) - side) / 2;
}

/* The direction that is down once the picture has been turned for display. */
static inline struct point displayed_down(const struct field *field) {
    const double turn = field->rotation * M_PI / 180;
    return (struct point){(float)sin(turn), (float)cos(turn)};
}
