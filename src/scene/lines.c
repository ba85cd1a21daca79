#include "scene/lines.h"

#include "scene/camera_motion.h"
#include "scene/zone_map.h"

#include <string.h>

struct point anchor_point(struct box box, enum anchor anchor, const struct field *field) {
    const struct point centre = box_centre(box);
    if (anchor != ANCHOR_BOTTOM)
        return centre;
    const struct point down = displayed_down(field);
    const struct point size = box_size(box);
    return (struct point){centre.x + down.x * size.x / 2, centre.y + down.y * size.y / 2};
}

struct point line_rightward(struct point from, struct point to) {
    const struct point along = point_minus(to, from);
    return point_times((struct point){-along.y, along.x}, 1 / point_length(along));
}

void lines_carry_over(const struct scene_options *before, const struct scene_options *options,
                      struct object *object) {
    const struct object old = *object;
    memset(object->sides, 0, sizeof object->sides);
    object->passed = 0;
    for (int i = 0; i < options->line_count && options->rules.anchor == before->rules.anchor; i++) {
        for (int j = 0; j < before->line_count; j++) {
            if (memcmp(&options->lines[i], &before->lines[j], sizeof options->lines[i]) != 0)
                continue;
            object->sides[i] = old.sides[j];
            object->passed |= (old.passed >> j & 1) << i;
        }
    }
}

/* An object has crossed once it is clear of the line by this share of its box, so one that dithers on the
 * line counts once. */
static const float clearance = 0.2F;

void lines_follow(const struct scene_options *options, struct object *object, const struct field *field,
                  uint32_t crossed[SIDES]) {
    const struct point now = anchor_point(object->box, (enum anchor)options->rules.anchor, field);
    const struct point size = box_size(object->box);
    for (int i = 0; i < options->line_count; i++) {
        const struct point from = polygon_corner(&options->lines[i], 0, field);
        const struct point to = polygon_corner(&options->lines[i], 1, field);
        const struct point along = point_minus(to, from);
        const struct point rightward = line_rightward(from, to);
        const float distance = point_dot(point_minus(now, from), rightward);
        const int8_t side = distance < 0 ? -1 : 1;
        const uint32_t bit = 1U << i;
        if (!object->sides[i]) {
            object->sides[i] = side;
            object->passed &= ~bit;
            continue;
        }
        const float before = point_dot(point_minus(object->anchor, from), rightward);
        if ((before < 0) != (distance < 0)) {
            const struct point through = point_towards(object->anchor, now, before / (before - distance));
            const float place = point_dot(point_minus(through, from), along) / point_dot(along, along);
            object->passed = place >= 0 && place <= 1 ? object->passed | bit : object->passed & ~bit;
        }
        const float breadth = fabsf(rightward.x) * size.x + fabsf(rightward.y) * size.y;
        const float margin = fmaxf(clearance * breadth, (float)field->block / 4);
        if (!object->id || side == object->sides[i] || fabsf(distance) < margin)
            continue;
        object->sides[i] = side;
        crossed[side < 0 ? SIDE_LEFT : SIDE_RIGHT] |= object->passed & bit;
    }
    object->anchor = now;
}
