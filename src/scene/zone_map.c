#include "scene/zone_map.h"

#include "scene/camera_motion.h"

#include <math.h>

struct point polygon_corner(const struct polygon *polygon, int i, const struct field *field) {
    const uint16_t *corner = polygon->corners[i % polygon->count];
    return (struct point){(float)(corner[0] * field->width) / POLYGON_UNIT,
                          (float)(corner[1] * field->height) / POLYGON_UNIT};
}

/* A block is inside if its centre is. */
static void fill(uint32_t *map, uint32_t bit, const struct polygon *polygon, const struct field *field) {
    for (int row = 0; row < field->rows; row++) {
        const float y = block_centre(row, field->block, field->height) + (float)field->height / 2;
        for (int i = 0; i < polygon->count; i++) {
            const struct point a = polygon_corner(polygon, i, field);
            const struct point b = polygon_corner(polygon, i + 1, field);
            if ((a.y <= y) == (b.y <= y))
                continue;
            const float x = a.x + (y - a.y) * (b.x - a.x) / (b.y - a.y) - (float)field->width / 2;
            for (int col = 0; col < field->cols && block_centre(col, field->block, field->width) < x; col++)
                map[row * field->cols + col] ^= bit;
        }
    }
}

static float side_length(const struct polygon *polygon, int i, const struct field *field) {
    const struct point a = polygon_corner(polygon, i, field);
    const struct point b = polygon_corner(polygon, i + 1, field);
    return hypotf(b.x - a.x, b.y - a.y);
}

static bool is_thinner_than_a_block(const struct polygon *polygon, const struct field *field) {
    double outline = 0;
    for (int i = 0; i < polygon->count; i++)
        outline += side_length(polygon, i, field);
    const double pixels = (double)field->width * field->height / POLYGON_UNIT / POLYGON_UNIT;
    return (double)polygon_double_area(polygon) * pixels < outline * field->block;
}

static void trace(uint32_t *map, uint32_t bit, const struct polygon *polygon, const struct field *field) {
    for (int i = 0; i < polygon->count; i++) {
        const struct point a = polygon_corner(polygon, i, field);
        const struct point b = polygon_corner(polygon, i + 1, field);
        const int steps = (int)side_length(polygon, i, field) + 1;
        for (int step = 0; step < steps; step++) {
            const float along = (float)step / (float)steps;
            const int col = min_int((int)(a.x + along * (b.x - a.x)) / field->block, field->cols - 1);
            const int row = min_int((int)(a.y + along * (b.y - a.y)) / field->block, field->rows - 1);
            map[row * field->cols + col] |= bit;
        }
    }
}

/* A tripwire could pass between all centres, so it takes every block that it touches. */
static void draw(uint32_t *map, uint32_t bit, const struct polygon *polygon, const struct field *field) {
    fill(map, bit, polygon, field);
    if (is_thinner_than_a_block(polygon, field))
        trace(map, bit, polygon, field);
}

void zone_map_draw(uint32_t *map, const struct scene_options *options, const struct field *field) {
    const uint32_t this_mask = 2U << EVERYWHERE;
    const size_t blocks = field_blocks(field);
    for (size_t block = 0; block < blocks; block++)
        map[block] = 1U << EVERYWHERE;
    for (int i = 0; i < zones_in_force(options); i++) {
        const struct zone zone = zones_get(options, i);
        draw(map, 1U << i, &zone.polygon, field);
    }
    for (int i = 0; i < options->mask_count; i++) {
        draw(map, this_mask, &options->masks[i], field);
        for (size_t block = 0; block < blocks; block++)
            map[block] = map[block] & this_mask ? BLOCK_IS_MASKED : map[block];
    }
}
