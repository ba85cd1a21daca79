#include "scene/objects.h"

#include "options/options.h"
#include "scene/zone_map.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* One field shows a change, and only the next shows that it goes on. */
    MIN_FIELDS = 2,
    /* The default travel, in a frame up to this long, and in proportion beyond it. */
    DEFAULT_TRAVEL = 10,
    DEFAULT_TRAVEL_SIDE = 1280,
    /* A track of this many times the least travel is beyond doubt. No other counts where objects sway, or in
       damaged video. */
    FAR_FACTOR = 4,
    MAX_WEIGHT = 100,
    /* The bands that flicker rolls over a bare wall have neither a corner nor a strong edge. */
    OUTLINE_CORNER = 3 * APPEARANCE_VARIANCE_UNIT,
    OUTLINE_VARIANCE = 150 * APPEARANCE_VARIANCE_UNIT,
    LONG_STEP = 4 * QUARTERS,
    /* What a block adds to an outline. A faint corner after a long step adds only 1. */
    SURE_OUTLINE = 2,
};

/* A bit for each zone. */
struct reach {
    uint32_t enough, far;
};

struct object {
    int blocks, outline;
    int left, top, right, bottom; /* in blocks, inclusive */
    struct track mean;
    struct opacity opacity;
    struct reach reach; /* of its furthest block in each zone */
};

void objects_free(struct objects *objects) {
    free(objects->map);
    free(objects->stack);
    free(objects->loose);
    *objects = (struct objects){0};
}

int objects_reset(struct objects *objects, const struct scene_options *options, const struct field *field,
                  struct error *error) {
    objects_free(objects);
    objects->map = calloc(field_blocks(field), sizeof *objects->map);
    objects->stack = calloc(field_blocks(field), sizeof *objects->stack);
    objects->loose = calloc(field_blocks(field), sizeof *objects->loose);
    if (!objects->map || !objects->stack || !objects->loose)
        return FAIL_NO_MEMORY(error);
    objects_configure(objects, options, field);
    return 0;
}

void objects_configure(struct objects *objects, const struct scene_options *options,
                       const struct field *field) {
    zone_map_draw(objects->map, options, field);
    objects->zone_count = zones_in_force(options);
    const int side = max_int(DEFAULT_TRAVEL_SIDE, max_int(field->width, field->height));
    for (int i = 0; i < objects->zone_count; i++) {
        objects->rules[i] = zones_get(options, i).rules;
        if (!objects->rules[i].min_travel)
            objects->rules[i].min_travel = DEFAULT_TRAVEL * side / DEFAULT_TRAVEL_SIDE;
    }
}

static inline float squared(struct point point) {
    return point.x * point.x + point.y * point.y;
}

/* Chance matches, as between streaks of rain, make tracks that are mostly gaps. */
static inline bool is_dense(const struct tracks *tracks, const struct track *track) {
    return (float)track->fields * tracks->step >= 0.6F * track->seconds;
}

static inline void add_reach(const struct objects *self, const struct tracks *tracks, int index,
                             struct reach *reach) {
    const struct track *track = &tracks->grid[index];
    uint32_t zones = track->fields < MIN_FIELDS ? 0 : self->map[index] & ~reach->far & (BLOCK_IS_MASKED - 1);
    for (; zones; zones &= zones - 1) {
        const struct event_rules *rules = &self->rules[__builtin_ctz(zones)];
        const float least = (float)(rules->min_travel * rules->min_travel);
        if (track->seconds * DECIMAL_UNIT + 0.5F < (float)rules->min_duration)
            continue;
        if (squared(track->travel) >= least * FAR_FACTOR * FAR_FACTOR)
            reach->far |= zones & -zones;
        else if (squared(track->travel) >= least && is_dense(tracks, track) && !self->suspect &&
                 !tracks_is_restless(tracks, index))
            reach->enough |= zones & -zones;
    }
}

/* One stray block is not believed over a short way, and nor is a bough, which slows as it nears the end of
 * its swing. */
static bool has_come_far_enough(const struct object *object, int zone, const struct event_rules *rules) {
    const float share = 0.95F;
    const float pace = 0.85F;
    const float travel = sqrtf(squared(object->mean.travel));
    return object->reach.far >> zone & 1 ||
           (object->reach.enough >> zone & 1 && travel >= share * (float)rules->min_travel &&
            sqrtf(squared(object->mean.velocity)) * object->mean.seconds >= pace * travel);
}

static inline void add_weighted(struct track *sum, const struct track *track, float weight) {
    sum->velocity.x += weight * track->velocity.x;
    sum->velocity.y += weight * track->velocity.y;
    sum->travel.x += weight * track->travel.x;
    sum->travel.y += weight * track->travel.y;
    sum->seconds += weight * track->seconds;
}

static inline bool move_alike(struct point a, struct point b) {
    return squared((struct point){a.x - b.x, a.y - b.y}) <= a.x * b.x + a.y * b.y;
}

/* A block on an object's edge is part background, matches poorly, and reads too slow. */
static inline float weight_of(struct appearance block) {
    const float match = (float)(block.variance + 1) / (float)(block.residual + APPEARANCE_VARIANCE_UNIT);
    return match < MAX_WEIGHT ? match * match : MAX_WEIGHT * MAX_WEIGHT;
}

/* Between pictures that are far apart, a band of light goes far enough to move the blocks whose detail it
 * crosses. Detail that had itself gone so far would match much worse at rest. */
static inline int outline_in(struct appearance block, struct vector vector) {
    const bool has_edge = block.variance >= OUTLINE_VARIANCE;
    const bool has_corner = block.corner >= OUTLINE_CORNER;
    if (abs(vector.dx) + abs(vector.dy) < LONG_STEP)
        return has_edge || has_corner ? SURE_OUTLINE : 0;
    if (2 * (block.rest_residual - block.residual) < block.variance)
        return 0;
    return has_edge ? SURE_OUTLINE : has_corner;
}

/* An outline grows with the root of the area. A wide band finds a block or two by chance. */
static bool has_outline(const struct object *object) {
    return object->outline >= fmax(SURE_OUTLINE, sqrt(object->blocks));
}

/* Takes up all loose blocks that touch the seed, or those, and move alike. */
static struct object join(struct objects *self, const struct tracks *tracks, const struct field *field,
                          int seed) {
    const int cols = tracks->cols;
    struct object object = {.left = cols, .top = tracks->rows};
    struct track sum = {0};
    float weights = 0;
    int depth = 0;
    self->stack[depth++] = seed;
    self->loose[seed] = false;
    while (depth) {
        const int index = self->stack[--depth];
        const int col = index % cols;
        const int row = index / cols;
        const struct point velocity = tracks->grid[index].velocity;
        object.blocks++;
        object.left = min_int(object.left, col);
        object.right = max_int(object.right, col);
        object.top = min_int(object.top, row);
        object.bottom = max_int(object.bottom, row);
        const struct appearance block = field->planes.appearance[index];
        const float weight = weight_of(block);
        add_weighted(&sum, &tracks->grid[index], weight);
        weights += weight;
        opacity_add(&object.opacity, block);
        object.outline += outline_in(block, field->planes.vectors[index]);
        add_reach(self, tracks, index, &object.reach);
        for (int y = max_int(row - 1, 0); y <= min_int(row + 1, tracks->rows - 1); y++) {
            for (int other = y * cols + max_int(col - 1, 0); other <= y * cols + min_int(col + 1, cols - 1);
                 other++) {
                if (self->loose[other] && move_alike(velocity, tracks->grid[other].velocity)) {
                    self->loose[other] = false;
                    self->stack[depth++] = other;
                }
            }
        }
    }
    add_weighted(&object.mean, &sum, 1 / weights);
    return object;
}

static struct detection describe(const struct object *object, const struct field *field) {
    const int x = object->left * field->block;
    const int y = object->top * field->block;
    return (struct detection){
        .seen = true,
        .x = x,
        .y = y,
        .width = min_int((object->right + 1) * field->block, field->width) - x,
        .height = min_int((object->bottom + 1) * field->block, field->height) - y,
        .velocity = object->mean.velocity,
    };
}

/* A direction reaches 60 degrees to either side, so that a diagonal is safely in both of its own. */
static bool meets(const struct detection *detection, const struct event_rules *rules) {
    const struct point velocity = detection->velocity;
    const float speed = sqrtf(squared(velocity));
    const float along[] = {[HEADING_ANY] = speed,
                           [HEADING_RIGHT] = velocity.x,
                           [HEADING_DOWN] = velocity.y,
                           [HEADING_LEFT] = -velocity.x,
                           [HEADING_UP] = -velocity.y};
    return max_int(detection->width, detection->height) >= rules->min_size &&
           speed >= (float)rules->min_speed && along[rules->direction] >= speed / 2;
}

void objects_find(struct objects *objects, const struct tracks *tracks, const struct field *field,
                  struct detection *detections) {
    int largest[MAX_ZONES] = {0};
    objects->suspect = field->suspect;
    rain_observe(&objects->rain, tracks, field);
    const int *const end = tracks->moving + tracks->moving_count;
    for (int zone = 0; zone < objects->zone_count; zone++)
        detections[zone].seen = false;
    for (const int *index = tracks->moving; index < end; index++)
        objects->loose[*index] = objects->map[*index] != BLOCK_IS_MASKED;
    for (const int *index = tracks->moving; index < end; index++) {
        struct reach reach = {0};
        if (objects->loose[*index])
            add_reach(objects, tracks, *index, &reach);
        if (!reach.enough && !reach.far)
            continue;
        const struct object object = join(objects, tracks, field, *index);
        if (!has_outline(&object) || rain_explains(&objects->rain, object.mean.velocity, object.opacity,
                                                   object.blocks * field->block * field->block))
            continue;
        const struct detection detection = describe(&object, field);
        for (int zone = 0; zone < objects->zone_count; zone++) {
            if (has_come_far_enough(&object, zone, &objects->rules[zone]) && object.blocks > largest[zone] &&
                meets(&detection, &objects->rules[zone])) {
                largest[zone] = object.blocks;
                detections[zone] = detection;
            }
        }
    }
    for (const int *index = tracks->moving; index < end; index++)
        objects->loose[*index] = false;
}
