#include "scene/detector.h"

#include "options/options.h"
#include "scene/lines.h"

#include <stdlib.h>

/* The default travel, in a frame up to this long, and in proportion beyond it. */
enum { DEFAULT_TRAVEL = 10, DEFAULT_TRAVEL_SIDE = 1280 };

/* Pixels a second. */
static const float slowest_creep = 4, fastest_creep = 20;

void detector_free(struct detector *detector) {
    free(detector->map);
    clusters_free(&detector->clusters);
    *detector = (struct detector){0};
}

int detector_reset(struct detector *detector, const struct scene_options *options, const struct field *field,
                   struct error *error) {
    detector_free(detector);
    if (!(detector->map = calloc(field_blocks(field), sizeof *detector->map)))
        return FAIL_NO_MEMORY(error);
    detector_configure(detector, options, field);
    return clusters_reset(&detector->clusters, field, error);
}

void detector_configure(struct detector *detector, const struct scene_options *options,
                        const struct field *field) {
    zone_map_draw(detector->map, options, field);
    detector->zone_count = zones_in_force(options);
    detector->rules.anchored = 0;
    const int side = max_int(DEFAULT_TRAVEL_SIDE, max_int(field->width, field->height));
    for (int i = 0; i <= EVERYWHERE; i++) {
        struct event_rules *rules = &detector->rules.of[i];
        *rules = i < detector->zone_count ? zones_get(options, i).rules : STREAM_OPTIONS_DEFAULT.scene.rules;
        if (!rules->min_travel)
            rules->min_travel = DEFAULT_TRAVEL * side / DEFAULT_TRAVEL_SIDE;
        detector->rules.anchored |= (uint32_t)(rules->anchor != ANCHOR_ANY) << i;
    }
}

static struct detection describe(struct box box, struct point velocity, const struct field *field) {
    const int x = clamp_int((int)lroundf(box.left), 0, field->width - 1);
    const int y = clamp_int((int)lroundf(box.top), 0, field->height - 1);
    return (struct detection){
        .seen = true,
        .x = x,
        .y = y,
        .width = clamp_int((int)lroundf(box.right), x + 1, field->width) - x,
        .height = clamp_int((int)lroundf(box.bottom), y + 1, field->height) - y,
        .velocity = velocity,
    };
}

struct detection detection_of(const struct object *object, const struct field *field) {
    struct detection detection = describe(object->box, object->velocity, field);
    detection.id = object->id;
    return detection;
}

/* `touched` has the zones that any part of it is in. */
static uint32_t zones_of(const struct detector *self, struct box box, uint32_t touched,
                         const struct field *field) {
    uint32_t zones = 0;
    for (int zone = 0; zone < self->zone_count; zone++) {
        const enum anchor anchor = (enum anchor)self->rules.of[zone].anchor;
        zones |= (anchor == ANCHOR_ANY ? touched
                                       : self->map[block_under(field, anchor_point(box, anchor, field))]) &
                 1U << zone;
    }
    return zones;
}

uint32_t detector_zones_of(const struct detector *detector, const struct object *object,
                           const struct field *field) {
    return zones_of(detector, object->box, object->zones, field);
}

/* A direction reaches 60 degrees to either side, so that a diagonal is safely in both of its own. */
static bool meets(const struct detection *detection, const struct event_rules *rules) {
    const struct point velocity = detection->velocity;
    const float speed = point_length(velocity);
    const float along[] = {[HEADING_ANY] = speed,
                           [HEADING_RIGHT] = velocity.x,
                           [HEADING_DOWN] = velocity.y,
                           [HEADING_LEFT] = -velocity.x,
                           [HEADING_UP] = -velocity.y};
    return max_int(detection->width, detection->height) >= rules->min_size &&
           speed >= (float)rules->min_speed && along[rules->direction] >= speed / 2;
}

struct pass {
    const struct detector *self;
    const struct evidence *evidence;
    struct tracker *tracker;
    struct detection *detections;
    float areas[MAX_ZONES]; /* of what each zone's detection rests on */
    int unconfirmed;        /* objects */
};

/* `object` is NULL if there are too many to follow. */
static void offer(struct pass *pass, uint32_t zones, struct detection detection, float area,
                  struct object *object) {
    for (int zone = 0; zone < pass->self->zone_count; zone++) {
        if (!(zones >> zone & 1) || !meets(&detection, &pass->self->rules.of[zone]))
            continue;
        if (object) {
            tracker_confirm(pass->tracker, object);
            detection.id = object->id;
            object->raised |= 1U << zone;
            object->since_raised = 0;
        }
        if (area > pass->areas[zone]) {
            pass->areas[zone] = area;
            pass->detections[zone] = detection;
        }
    }
}

static void judge_cluster(struct pass *pass, const struct cluster *cluster) {
    const struct field *field = pass->evidence->field;
    struct object *object = tracker_owner(pass->tracker, cluster->seed);
    if (object && cluster->reached >> EVERYWHERE & 1) {
        tracker_confirm(pass->tracker, object);
        object->without_vectors = 0;
        object->travel.creep.strides = 0;
    }
    const struct box box = object ? object->box : cluster->box;
    offer(pass, zones_of(pass->self, box, cluster->zones, field) & cluster->reached,
          describe(box, cluster->velocity, field), cluster->area, object);
}

static bool is_large(const struct object *object, const struct field *field) {
    return object->area >= (float)(8 * field->block * field->block);
}

/* Vectors know better, where there are any. Among many faint patches, some seem to travel by chance. */
static bool may_judge_by_box(const struct pass *pass, const struct object *object) {
    const float least_area = 768;
    const float strong_contrast = 48;
    const int few = 8;
    const float vectors_seconds = 0.6F;
    const struct evidence *evidence = pass->evidence;
    return object->unseen == 0 && object->area >= least_area && object_is_solid(object) &&
           (pass->unconfirmed <= few ||
            (is_large(object, evidence->field) && object->contrast >= strong_contrast)) &&
           (!object->id || object->without_vectors >= fmaxf(vectors_seconds, evidence->step / 2)) &&
           !evidence->field->suspect && !pass->self->clusters.rain.is_falling &&
           !background_is_blind(evidence->background);
}

/* A box is known only to a part of a block, so it must go further than vectors. `factor` multiplies that. */
static void offer_box(struct pass *pass, struct object *object, struct point velocity, float pixels,
                      float seconds, float factor) {
    const struct field *field = pass->evidence->field;
    uint32_t reached = 0;
    for (int zone = 0; zone <= EVERYWHERE; zone++) {
        const struct event_rules *rules = &pass->self->rules.of[zone];
        reached |= (uint32_t)(pixels >= factor * (float)max_int(rules->min_travel, field->block) &&
                              seconds * DECIMAL_UNIT >= (float)rules->min_duration)
                   << zone;
    }
    if (!(reached >> EVERYWHERE & 1))
        return;
    tracker_confirm(pass->tracker, object);
    offer(pass, detector_zones_of(pass->self, object, field) & reached,
          describe(object->box, velocity, field), object->area, object);
}

/* For what moves too far between pictures for vectors to follow it, or too little for them to see it. Patches
 * of foliage come and go, but do not get far for their size. */
static void judge_way(struct pass *pass, struct object *object, bool amid_swaying) {
    const float long_step_seconds = 0.19F;
    const float little_pixels = 2;
    const struct way *way = &object->travel.way;
    const float step = pass->evidence->step;
    const float pixels = point_length(way->shift);
    const struct point size = box_size(object->box);
    if (way->has_advanced && way->strides > 1 && !object_has_dwindled(object) &&
        (pixels * step <= little_pixels * way->seconds ? object->is_changing
                                                       : object->stirs && step >= long_step_seconds) &&
        (!amid_swaying || (is_large(object, pass->evidence->field) && pixels >= 2 * fminf(size.x, size.y))))
        offer_box(pass, object, object->velocity, pixels, way->seconds, amid_swaying ? FAR_FACTOR : 1);
}

static void judge_creep(struct pass *pass, struct object *object) {
    const struct creep *creep = &object->travel.creep;
    if (object->is_changing && creep->strides > 1 && creep->reach <= fastest_creep * object->age &&
        slowest_creep * creep->since_stride <= (float)pass->evidence->field->block)
        offer_box(pass, object, point_times(creep->shift, 1 / object->age), creep->reach, object->age, 1);
}

/* Someone who has just stopped or is turning round goes nowhere, and is not quiet either. Nor is what has
 * never had vectors, between one block and the next. */
static void judge_stirring(struct pass *pass, struct object *object) {
    const bool is_slow = object->without_vectors >= object->age;
    const float lately_seconds = is_slow ? (float)pass->evidence->field->block / slowest_creep : 1.01F;
    if (object->since_raised > lately_seconds)
        object->raised = 0;
    if (!object->raised || !(is_slow ? object->is_changing : object->stirs))
        return;
    struct detection detection = detection_of(object, pass->evidence->field);
    detection.only_stirs = true;
    const uint32_t zones = object->raised & detector_zones_of(pass->self, object, pass->evidence->field);
    for (int zone = 0; zone < pass->self->zone_count; zone++)
        if (zones >> zone & 1 && !pass->detections[zone].seen &&
            meets(&detection, &pass->self->rules.of[zone]))
            pass->detections[zone] = detection;
}

void detector_find(struct detector *detector, const struct evidence *evidence, struct tracker *tracker,
                   struct detection *detections) {
    struct pass pass = {detector, evidence, tracker, detections, {0}, 0};
    if (evidence->has_vectors) {
        clusters_begin(&detector->clusters, evidence);
        for (struct cluster cluster;
             clusters_take(&detector->clusters, evidence, &detector->rules, &cluster);)
            judge_cluster(&pass, &cluster);
    }
    struct object *const end = tracker->objects + tracker->count;
    for (const struct object *object = tracker->objects; object < end; object++)
        pass.unconfirmed += !object->id;
    for (struct object *object = tracker->objects; object < end; object++) {
        if (!may_judge_by_box(&pass, object))
            continue;
        const bool amid_swaying =
            evidence_sways(evidence, block_under(evidence->field, box_centre(object->box)));
        judge_way(&pass, object, amid_swaying);
        if (!amid_swaying)
            judge_creep(&pass, object);
    }
    for (struct object *object = tracker->objects; object < end; object++)
        judge_stirring(&pass, object);
}
