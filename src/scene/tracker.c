#include "scene/tracker.h"

#include "scene/merging.h"

#include <stdlib.h>
#include <string.h>

/* A hidden object is reported where it should be for the first of these times, and is known again until the
 * second. */
static const float coasting_seconds = 0.5F;
static const float hidden_seconds = 2.5F;
/* An object that has stood for longer than at a red light becomes part of the background. */
static const float standing_seconds = 90;
/* A walker is at least this fast, in pixels a second. */
static const float slowest_speed = 5;

/* The times in which a box follows what is measured. */
struct lags {
    float place, growing, shrinking;
};

/* Where an object touches another, little says where it is, and nothing says how large. */
static const struct lags lags_alone = {0.07F, 0.2F, 0.4F}, lags_crowded = {0.2F, 2, 2},
                         lags_unconfirmed = {0, 0, 0};
static const float velocity_seconds = 0.3F;
static const float peak_area_seconds = 5;

void tracker_free(struct tracker *tracker) {
    segmentation_free(&tracker->segmentation);
    free(tracker->covers);
    tracker->covers = NULL;
    tracker->count = 0;
}

int tracker_reset(struct tracker *tracker, const struct field *field, struct error *error) {
    tracker_free(tracker);
    if (!(tracker->covers = calloc(field_blocks(field), sizeof *tracker->covers)))
        return FAIL_NO_MEMORY(error);
    return segmentation_reset(&tracker->segmentation, field, error);
}

bool object_is_present(const struct object *object) {
    return object->id && object->unseen <= coasting_seconds;
}

static inline float share_of(float step, float seconds) {
    return step / (step + seconds);
}

static void predict(struct object *object, float step, struct point camera_shift) {
    object->box = box_moved(box_moved(object->box, point_times(object->velocity, step)), camera_shift);
    travel_age(&object->travel, step, camera_shift);
    object->stirs = false;
    object->stacked = fmaxf(0, object->stacked - step);
    object->age += step;
    object->unseen += step;
    object->without_vectors += step;
    object->since_raised += step;
    object->since_parted += step;
}

static struct object make_object(const struct region *region, const struct field *field) {
    return (struct object){.box = region->box,
                           .velocity = region->velocity,
                           .area = region_area(region, field),
                           .contrast = region->contrast,
                           .zones = region->zones,
                           .pictures = 1,
                           .since_parted = INFINITY,
                           .travel = travel_begin(region->box)};
}

/* How far a span is from where it was expected. If only a part is seen, that may be nearly anywhere in it. */
static float error_beyond_slack(float error, float size, float seen) {
    const float slack = 0.35F * fmaxf(0, size - seen);
    return copysignf(fmaxf(0, fabsf(error) - slack), error);
}

static float resized(float size, float seen, struct lags lags, float step) {
    return size + share_of(step, seen > size ? lags.growing : lags.shrinking) * (seen - size);
}

/* Returns how far it has moved the box. */
static struct point correct_box(struct object *object, const struct region *region, struct lags lags,
                                float step) {
    const struct point size = box_size(object->box);
    const struct point seen = box_size(region->box);
    struct point error = point_minus(box_centre(region->box), box_centre(object->box));
    if (object->id)
        error = (struct point){error_beyond_slack(error.x, size.x, seen.x),
                               error_beyond_slack(error.y, size.y, seen.y)};
    const struct point move = point_times(error, share_of(step, lags.place));
    object->box =
        box_around(point_plus(box_centre(object->box), move),
                   (struct point){resized(size.x, seen.x, lags, step), resized(size.y, seen.y, lags, step)});
    return move;
}

/* Vectors are the better measure, once a third of the blocks have them. */
static void correct_velocity(struct object *object, const struct region *region, struct point move,
                             float step) {
    const struct point by_box = point_plus(object->velocity, point_times(move, 1 / object->unseen));
    const float trust = 0.8F * fminf(1, 3 * (float)region->vectors / (float)region->blocks);
    const float lag = fminf(velocity_seconds, fmaxf(0, object->age - step)) * (1 - trust / 2);
    object->velocity = region->changing
                           ? point_towards(object->velocity, point_towards(by_box, region->velocity, trust),
                                           share_of(step, lag))
                           : (struct point){0};
}

/* A gap between limbs soon closes, and that of a post stays where it is. */
static void note_pieces(struct object *object, bool in_pieces, float gap, const struct evidence *evidence) {
    const float limb_seconds = 0.3F;
    object->first_gap = object->parted > 0 ? object->first_gap : gap;
    const float travel = fabsf(object->velocity.x) * object->parted;
    const bool stays = travel > (float)evidence->field->block && 3 * fabsf(gap - object->first_gap) < travel;
    object->parted = in_pieces ? object->parted + evidence->step : 0;
    object->is_parting = object->parted > limb_seconds && !stays;
}

static void correct(struct object *object, const struct region *region, const struct evidence *evidence) {
    const float step = evidence->step;
    const struct lags lags = !object->id                   ? lags_unconfirmed
                             : region->neighbour != NOBODY ? lags_crowded
                                                           : lags_alone;
    /* The other piece has just been given up, and the box must not cover it still. */
    const bool has_parted = region->in_pieces && object->is_parting;
    if (has_parted) {
        object->box = region->box;
        object->since_parted = 0;
    }
    correct_velocity(object, region, correct_box(object, region, lags, step), step);
    const float share = has_parted ? 1 : share_of(step, lags.growing);
    object->area += share * (region_area(region, evidence->field) - object->area);
    object->peak_area =
        has_parted ? object->area
                   : fmaxf(object->area, object->peak_area * (1 - share_of(step, peak_area_seconds)));
    object->contrast += share * (region->contrast - object->contrast);
    object->is_changing = 10 * region->changing >= region->blocks;
    object->stirs = 10 * region->stirring >= region->blocks;
    object->zones = region->zones;
    object->is_attached = region->is_attached;
    note_pieces(object, region->in_pieces && !has_parted, region->gap, evidence);
    if (object->id && region->neighbour == NOBODY)
        object->area_alone = object->area;
    object->unseen = 0;
    object->pictures += object->pictures < INT32_MAX;
    travel_follow(&object->travel, object->box, region->box, object->age, evidence->field);
}

/* How badly a new region fits an object that was not found where it was expected. Above 1 it does not. */
static float misfit(const struct object *object, const struct region *region, const struct field *field) {
    const struct point size = box_size(object->box);
    const float area = region_area(region, field);
    const float side = fmaxf(size.x, size.y);
    /* Until its second picture its speed may be unknown. A runner does three times his height in a second. */
    const float sides_a_second = object->pictures < 2 ? 3 : 0.5F;
    const float reach =
        fminf(size.x, size.y) / 2 + (float)field->block + fminf(sides_a_second * object->unseen, 3) * side;
    const float distance = point_length(point_minus(box_centre(region->box), box_centre(object->box)));
    const bool is_alike =
        area * 4 >= object->area && area <= 4 * object->area && region->contrast * 2.5F >= object->contrast;
    return is_alike ? distance / reach : INFINITY;
}

/* Gives the objects that were not found the new regions that fit them best. */
static void find_again(struct tracker *self, const struct field *field) {
    const struct region *regions = self->segmentation.regions;
    bool found[MAX_FOLLOWED] = {false};
    for (;;) {
        int object = NOBODY, region = NOBODY;
        float best = 1;
        for (int i = 0; i < self->count; i++) {
            for (int j = self->count; !regions[i].blocks && !found[i] && j < self->segmentation.region_count;
                 j++) {
                const float cost =
                    self->places[j] == NOBODY ? misfit(&self->objects[i], &regions[j], field) : INFINITY;
                if (cost < best) {
                    best = cost;
                    object = i;
                    region = j;
                }
            }
        }
        if (object == NOBODY)
            return;
        found[object] = true;
        self->places[region] = (uint8_t)object;
    }
}

/* Only a real object may stand for long. Anything else gets the time that the slowest needs for a block. */
static float patience_with(const struct object *object, const struct field *field) {
    const float block = (float)field->block;
    const bool is_real =
        object->travel.has_left && !object_has_dwindled(object) && object->area > 2.5F * block * block;
    return is_real ? standing_seconds : 1 + block / slowest_speed;
}

static bool is_gone(const struct object *object, const struct evidence *evidence) {
    const float flicker_seconds = 0.2F;
    const struct field *field = evidence->field;
    const struct box frame = {0, 0, (float)field->width, (float)field->height};
    if (!object->id)
        return object->unseen > fmaxf(flicker_seconds, evidence->step / 2);
    const bool is_leaving = box_area(box_overlap(object->box, frame)) < 0.9F * box_area(object->box);
    return object->unseen > (is_leaving ? 0 : fminf(hidden_seconds, object->age - object->unseen)) ||
           object->travel.stopped > patience_with(object, field);
}

/* Drops the objects that are gone or are parts of others. */
static void prune(struct tracker *self, const struct evidence *evidence, const int *neighbours) {
    uint8_t moved[MAX_FOLLOWED];
    int kept = 0;
    for (int i = 0; i < self->count; i++) {
        struct object *object = &self->objects[i];
        const int older = neighbours[i] < i ? moved[neighbours[i]] : NOBODY;
        const int whole = merging_try(object, self->objects, kept, older, evidence);
        if (whole != NOBODY) {
            moved[i] = (uint8_t)whole;
        } else if (is_gone(object, evidence)) {
            moved[i] = NOBODY;
        } else {
            moved[i] = (uint8_t)kept;
            self->objects[kept++] = *object;
        }
    }
    for (int i = 0; i < self->segmentation.region_count; i++)
        self->places[i] = self->places[i] == NOBODY ? NOBODY : moved[self->places[i]];
    self->count = kept;
}

void tracker_update(struct tracker *tracker, const struct evidence *evidence, struct point camera_shift) {
    const struct segmentation *segmentation = &tracker->segmentation;
    const int known = tracker->count;
    for (int i = 0; i < known; i++)
        predict(&tracker->objects[i], evidence->step, camera_shift);
    segmentation_run(&tracker->segmentation, evidence, tracker->objects, known);
    for (int i = 0; i < segmentation->region_count; i++) {
        struct region *region = &tracker->segmentation.regions[i];
        tracker->places[i] = i < known ? (uint8_t)i : NOBODY;
        /* A scrap says nothing of where an object is. */
        if (i < known && tracker->objects[i].id &&
            5 * region_area(region, evidence->field) < tracker->objects[i].area)
            region->blocks = 0;
    }
    find_again(tracker, evidence->field);
    int neighbours[MAX_FOLLOWED];
    for (int i = 0; i < MAX_FOLLOWED; i++)
        neighbours[i] = NOBODY;
    for (int i = 0; i < segmentation->region_count; i++) {
        const struct region *region = &segmentation->regions[i];
        if (!region->blocks)
            continue;
        if (tracker->places[i] == NOBODY) {
            tracker->places[i] = (uint8_t)tracker->count;
            tracker->objects[tracker->count++] = make_object(region, evidence->field);
        } else {
            correct(&tracker->objects[tracker->places[i]], region, evidence);
        }
        neighbours[tracker->places[i]] = region->neighbour;
    }
    prune(tracker, evidence, neighbours);
}

struct object *tracker_owner(struct tracker *tracker, int block) {
    const int region = tracker->segmentation.owners[block];
    return region == NOBODY || tracker->places[region] == NOBODY ? NULL
                                                                 : &tracker->objects[tracker->places[region]];
}

void tracker_confirm(struct tracker *tracker, struct object *object) {
    if (!object->id)
        object->id = ++tracker->last_id;
}

static enum cover cover_by(const struct object *object) {
    const float pause_seconds = 3;
    if (!object || !object->id)
        return object && object->is_changing ? COVER_TENTATIVE : COVER_NONE;
    return object->travel.has_left && object->travel.lingered < pause_seconds && object_is_solid(object)
               ? COVER_PASSING
               : COVER_CONFIRMED;
}

void tracker_cover(struct tracker *tracker, const struct field *field) {
    const struct segmentation *segmentation = &tracker->segmentation;
    memset(tracker->covers, COVER_NONE, field_blocks(field));
    for (int i = 0; i < segmentation->foreground_count; i++)
        tracker->covers[segmentation->foreground[i]] =
            (uint8_t)cover_by(tracker_owner(tracker, segmentation->foreground[i]));
}
