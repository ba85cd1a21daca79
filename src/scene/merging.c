#include "scene/merging.h"

static bool go_together(const struct object *a, const struct object *b, const struct field *field) {
    const struct point apart = point_minus(a->velocity, b->velocity);
    const float slack = (float)field->block / 2;
    return point_dot(apart, apart) <= point_dot(a->velocity, b->velocity) / 2 + slack * slack;
}

/* Where two ids have ended up on one thing, each has only a part of it. */
static bool is_whole(const struct object *object) {
    return object->area_alone > 0 && object->area >= 0.8F * object->area_alone;
}

/* Two that touch and move alike are parts of one, if one is above the other or no background shows between
 * them. An object with an id must do so for most of its life, or stay above or below the other for a while
 * unless both are still whole. */
static bool is_part_of(struct object *object, const struct object *older, const struct evidence *evidence) {
    const float most = 0.7F;
    const float stacked_seconds = 0.8F;
    const struct point shared = box_size(box_overlap(object->box, older->box));
    const bool is_in_line = shared.x >= most * fminf(box_size(object->box).x, box_size(older->box).x);
    const bool together = go_together(object, older, evidence->field) && (is_in_line || object->is_attached);
    if (!object->id)
        return object->pictures > 1 && together;
    object->joined += together ? evidence->step : 0;
    object->stacked = fmaxf(0, object->stacked + (together && is_in_line ? 2.F : 0) * evidence->step);
    return object->joined >= most * object->age ||
           (object->stacked >= stacked_seconds && !(is_whole(object) && is_whole(older)));
}

/* A speck that was there first does not lend its past to the whole. */
static void merge(struct object *whole, const struct object *part) {
    const struct object a = *whole;
    if (!a.id && part->area > a.area)
        *whole = *part;
    whole->box = box_union(a.box, part->box);
    whole->travel.creep.swept = box_union(a.travel.creep.swept, part->travel.creep.swept);
    whole->raised = a.raised | part->raised;
}

/* A speck beside a far larger object is a limb of it, or a trail that the encoder left. Returns that object
 * among the first `count`, or NOBODY. */
static int find_host(const struct object *older, const struct object *speck, int count,
                     const struct field *field) {
    for (int i = 0; !speck->id && i < count; i++) {
        const struct object *host = &older[i];
        if (host->id && host->unseen == 0 && host->area >= 6 * speck->area &&
            box_contains(box_grown(host->box, 3 * (float)field->block), box_centre(speck->box)))
            return i;
    }
    return NOBODY;
}

/* What appears just ahead of an object, level with it, is its front that comes out beyond a
 * post, unless the object has just given it up. The rest of a long, plain object shows no speed meanwhile.
 * Returns that object among the first `count`, or NOBODY. */
static int find_rear(const struct object *older, const struct object *front, int count,
                     const struct field *field) {
    for (int i = 0; !front->id && front->pictures > 1 && i < count; i++) {
        const struct object *rear = &older[i];
        const struct point shared = box_size(box_overlap(front->box, rear->box));
        const bool is_long = box_size(rear->box).x > box_size(rear->box).y;
        const float ahead = (box_centre(front->box).x - box_centre(rear->box).x) * front->velocity.x;
        if (rear->id && rear->unseen == 0 && rear->since_parted > 2 * front->age + 1 && ahead > 0 &&
            -shared.x <= shared.y / 2 && shared.y >= 0.8F * box_size(box_union(front->box, rear->box)).y &&
            (go_together(front, rear, field) || (is_long && rear->without_vectors > front->age)))
            return i;
    }
    return NOBODY;
}

int merging_try(struct object *object, struct object *older, int count, int touched,
                const struct evidence *evidence) {
    const bool is_part = touched != NOBODY && (older[touched].id || !object->id) &&
                         is_part_of(object, &older[touched], evidence);
    const int whole = is_part ? touched : find_rear(older, object, count, evidence->field);
    if (whole == NOBODY)
        return find_host(older, object, count, evidence->field);
    merge(&older[whole], object);
    return whole;
}
