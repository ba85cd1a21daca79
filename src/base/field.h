/* The motion between two frames. A field is a view: it owns nothing that it points to. */
#pragma once

#include "base/error.h"
#include "base/integer.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QUARTERS = 4, SIXTEENTHS = 16 };

/* In quarter pixels: the block at p matches the reference at p + (dx, dy). */
struct vector {
    int16_t dx, dy;
} __attribute__((aligned(4)));

/* What a vector of quarter pixels leaves over, in sixteenths of a pixel. */
struct remainder {
    int8_t dx, dy;
};

enum { APPEARANCE_MEAN_UNIT = 16, APPEARANCE_VARIANCE_UNIT = 4, NUDGE_UNIT = 16 };

/* How a block looks, beside its match and beside the same place in the reference, which is "at rest". A
 * residual is the variance that is left once the other's brightness and contrast have been fitted to the
 * block. */
struct appearance {
    uint16_t mean, rest_mean;
    uint16_t variance, residual, rest_residual;
    /* The least residual that a pixel's shift in any direction brings: 0 for a straight edge, along which any
     * vector matches. It is also left at 0 where the vector is, unless the options ask for all corners. */
    uint16_t corner;
    /* A few hundred blocks are landmarks for the camera's motion, which a search rounds to none if it is
     * slow. A search may also overlook the edge of a plain object on a rough ground; `residual` is then that
     * of the better match. */
    uint8_t is_landmark, is_overlooked;
    int8_t nudge_x, nudge_y; /* what to add to the vector in either case, in NUDGE_UNITs to a pixel */
} __attribute__((aligned(4)));

/* The background's map from a frame to its reference: pixels at the centre, a factor, and degrees clockwise.
 */
struct camera_motion {
    double dx, dy, scale, angle;
};

#define CAMERA_MOTION_UNKNOWN ((struct camera_motion){NAN, NAN, NAN, NAN})

/* Those whose entries are whole words come first. */
enum field_plane {
    PLANE_VECTORS,
    PLANE_SAD,
    PLANE_ACTIVITY,
    PLANE_APPEARANCE,
    PLANE_REMAINDERS,
    PLANE_CONFIDENCE,
    PLANE_OCCLUSION,
    FIELD_PLANES
};

/* One entry for each block, in raster order. */
struct field_planes {
    union {
        struct {
            struct vector *vectors;
            uint32_t *sad;
            /* NULL unless asked for. */
            uint32_t *activity;
            struct appearance *appearance; /* for src/scene/; it does not travel */
            struct remainder *remainders;
            uint8_t *confidence, *occlusion;
        };
        void *all[FIELD_PLANES];
    };
};

static inline size_t plane_entry_bytes(int plane) {
    static const size_t bytes[FIELD_PLANES] = {sizeof(struct vector),
                                               sizeof(uint32_t),
                                               sizeof(uint32_t),
                                               sizeof(struct appearance),
                                               sizeof(struct remainder),
                                               1,
                                               1};
    return bytes[plane];
}

/* A block's vector along one axis, at its full precision. `remainders` may be NULL. */
static inline int sixteenths_of(const struct vector *vectors, const struct remainder *remainders,
                                size_t index, bool down) {
    return down ? 4 * vectors[index].dy + (remainders ? remainders[index].dy : 0)
                : 4 * vectors[index].dx + (remainders ? remainders[index].dx : 0);
}

/* This is also its layout on the wire. */
struct field_object {
    uint64_t id;
    int32_t x, y, width, height;
    float vx, vy;   /* pixels a second */
    float age;      /* seconds */
    uint32_t zones; /* a bit for each of the field's zone names */
};

struct field_objects {
    const struct field_object *list; /* NULL if nothing is known of them */
    int count;
    const char *zone_names; /* one after another, each with its NUL */
    size_t zone_names_size;
};

struct field {
    const char *stream;
    uint64_t epoch, frame, ref, dropped;
    double pts, ref_pts, time, capture_time, decoded_time; /* seconds; NAN where unknown */
    bool suspect;                                          /* one of the two frames may be damaged */
    int width, height, rotation;
    int block, cols, rows;
    int block_height; /* 0 unless the blocks are oblong */
    bool cut, cut_unknown;
    struct camera_motion camera;
    struct field_planes planes;
    struct field_objects objects;

    /* These do not travel. Fields follow each other without a break while the segment is the same. */
    uint64_t segment;
    bool lists_objects;      /* they go along with its vectors */
    double clock, ref_clock; /* seconds that always rise, whatever the timestamps do */
};

static inline size_t blocks_in(int width, int height, int block) {
    return (size_t)divide_up(width, block) * (size_t)divide_up(height, block);
}

/* Landmarks stand in every so-manyth row and column. */
static inline int landmark_spacing(int cols, int rows) {
    return max_int(1, (int)sqrt(cols * rows / 256.0));
}

static inline size_t field_blocks(const struct field *field) {
    return (size_t)field->cols * (size_t)field->rows;
}

/* A block's vector along one axis, in pixels. */
static inline float field_motion(const struct field *field, size_t index, bool down) {
    return (float)sixteenths_of(field->planes.vectors, field->planes.remainders, index, down) / SIXTEENTHS;
}

/* Writes dx and dy for each pixel of row `y`, which are those of its block. */
static inline void field_flow_row(const struct field *field, int y, float *out) {
    const size_t first = (size_t)(y / field->block) * (size_t)field->cols;
    const int shift = __builtin_ctz((unsigned)field->block);
    for (int x = 0; x < field->width; x++) {
        *out++ = field_motion(field, first + (size_t)(x >> shift), false);
        *out++ = field_motion(field, first + (size_t)(x >> shift), true);
    }
}
