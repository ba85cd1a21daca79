#include "scene/travel.h"

struct travel travel_begin(struct box box) {
    return (struct travel){
        .way.furthest = box, .creep.swept = box, .stayed = box_centre(box), .stood = box_centre(box)};
}

void travel_age(struct travel *travel, float step, struct point camera_shift) {
    travel->way.furthest = box_moved(travel->way.furthest, camera_shift);
    travel->creep.swept = box_moved(travel->creep.swept, camera_shift);
    travel->stayed = point_plus(travel->stayed, camera_shift);
    travel->stood = point_plus(travel->stood, camera_shift);
    travel->way.has_advanced = false;
    travel->way.seconds += step;
    travel->creep.since_stride += step;
    travel->stopped += step;
    travel->lingered += step;
}

/* What both ends of a span have in common, so that growing is no motion. An end that the frame cuts off says
 * nothing. */
static float common_move(float from_low, float from_high, float low, float high, float limit, float margin) {
    const float a = low - from_low, b = high - from_high;
    if (high - low < limit / 4 && (from_low < margin || from_high > limit - margin))
        return from_low < margin ? fmaxf(0, b) : fminf(0, a);
    return a * b <= 0 ? 0 : fabsf(a) < fabsf(b) ? a : b;
}

/* A box jitters by a part of a block, so it must go further than that to count. */
static float stride_of(const struct field *field) {
    return (float)field->block / 4;
}

static void follow_way(struct way *way, struct box box, const struct field *field) {
    const float margin = (float)field->block / 2;
    const struct box from = way->furthest;
    const struct point move = {
        common_move(from.left, from.right, box.left, box.right, (float)field->width, margin),
        common_move(from.top, from.bottom, box.top, box.bottom, (float)field->height, margin)};
    const bool turns = point_dot(move, way->shift) < point_length(move) * point_length(way->shift) / 2;
    if (point_length(move) < (turns ? 2.F : 1.F) * stride_of(field))
        return;
    if (turns)
        *way = (struct way){0};
    way->shift = point_plus(way->shift, move);
    way->furthest = box_moved(from, move);
    way->strides++;
    way->has_advanced = true;
}

/* Returns whether it got further. At first an object only takes shape, and a jump is a merger. */
static bool follow_creep(struct creep *creep, struct box box, float age, const struct field *field) {
    const float forming_seconds = 0.5F;
    const float least_pause_seconds = 0.3F;
    const struct point before = box_centre(creep->swept);
    creep->swept = box_union(creep->swept, box);
    const struct point move = point_times(point_minus(box_centre(creep->swept), before), 2);
    if (age < forming_seconds || fmaxf(fabsf(move.x), fabsf(move.y)) > (float)field->block)
        return false;
    creep->shift = point_plus(creep->shift, move);
    if (point_length(creep->shift) < creep->reach + stride_of(field))
        return false;
    creep->strides += creep->since_stride >= least_pause_seconds;
    creep->reach = point_length(creep->shift);
    creep->since_stride = 0;
    return true;
}

void travel_follow(struct travel *travel, struct box box, struct box seen, float age,
                   const struct field *field) {
    const float block = (float)field->block;
    const struct point centre = box_centre(box);
    const struct point size = box_size(box);
    if (point_length(point_minus(centre, travel->stood)) >= block) {
        travel->stood = centre;
        travel->stopped = 0;
    }
    if (point_length(point_minus(centre, travel->stayed)) >= fminf(size.x, size.y) / 2 + block) {
        travel->stayed = centre;
        travel->lingered = 0;
        travel->has_left = true;
    }
    follow_way(&travel->way, box, field);
    if (follow_creep(&travel->creep, seen, age, field))
        travel->stopped = 0;
}
