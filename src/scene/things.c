#include "scene/things.h"

#include "base/options.h"
#include "scene/zone_map.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* One field shows a change, and only the next shows that it goes on. */
    MIN_FIELDS = 2,
    /* The default travel, in a frame up to this long, and in proportion beyond it. */
    DEFAULT_TRAVEL = 10,
    DEFAULT_TRAVEL_SIDE = 1280,
    /* A trail of this many times the least travel is beyond doubt. No other counts where things sway, or in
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

struct thing {
    int blocks, outline;
    int left, top, right, bottom; /* in blocks, inclusive */
    struct trail mean;
    struct opacity opacity;
    struct reach reach; /* of its furthest block in each zone */
};

void things_free(struct things *things) {
    free(things->map);
    free(things->stack);
    free(things->loose);
    *things = (struct things){0};
}

int things_reset(struct things *things, const struct scene_options *options, const struct field *field,
                 struct error *error) {
    things_free(things);
    things->map = calloc(field_blocks(field), sizeof *things->map);
    things->stack = calloc(field_blocks(field), sizeof *things->stack);
    things->loose = calloc(field_blocks(field), sizeof *things->loose);
    if (!things->map || !things->stack || !things->loose)
        return FAIL_NO_MEMORY(error);
    zone_map_draw(things->map, options, field);
    things->zone_count = zones_in_force(options);
    const int side = max_int(DEFAULT_TRAVEL_SIDE, max_int(field->width, field->height));
    for (int i = 0; i < things->zone_count; i++) {
        things->rules[i] = zones_get(options, i).rules;
        if (!things->rules[i].min_travel)
            things->rules[i].min_travel = DEFAULT_TRAVEL * side / DEFAULT_TRAVEL_SIDE;
    }
    return 0;
}

static inline float squared(struct point point) {
    return point.x * point.x + point.y * point.y;
}

/* Chance matches, as between streaks of rain, make trails that are mostly gaps. */
static inline bool is_dense(const struct trails *trails, const struct trail *trail) {
    return (float)trail->fields * trails->step >= 0.6F * trail->seconds;
}

static inline void add_reach(const struct things *self, const struct trails *trails, int index,
                             struct reach *reach) {
    const struct trail *trail = &trails->grid[index];
    uint32_t zones = trail->fields < MIN_FIELDS ? 0 : self->map[index] & ~reach->far & (BLOCK_IS_MASKED - 1);
    for (; zones; zones &= zones - 1) {
        const struct event_rules *rules = &self->rules[__builtin_ctz(zones)];
        const float least = (float)(rules->min_travel * rules->min_travel);
        if (trail->seconds * DECIMAL_UNIT + 0.5F < (float)rules->min_duration)
            continue;
        if (squared(trail->travel) >= least * FAR_FACTOR * FAR_FACTOR)
            reach->far |= zones & -zones;
        else if (squared(trail->travel) >= least && is_dense(trails, trail) && !self->suspect &&
                 !trails_is_restless(trails, index))
            reach->enough |= zones & -zones;
    }
}

/* One stray block is not believed over a short way, and nor is a bough, which slows as it nears the end of
 * its swing. */
static bool has_come_far_enough(const struct thing *thing, int zone, const struct event_rules *rules) {
    const float share = 0.95F;
    const float pace = 0.85F;
    const float travel = sqrtf(squared(thing->mean.travel));
    return thing->reach.far >> zone & 1 ||
           (thing->reach.enough >> zone & 1 && travel >= share * (float)rules->min_travel &&
            sqrtf(squared(thing->mean.velocity)) * thing->mean.seconds >= pace * travel);
}

static inline void add_weighted(struct trail *sum, const struct trail *trail, float weight) {
    sum->velocity.x += weight * trail->velocity.x;
    sum->velocity.y += weight * trail->velocity.y;
    sum->travel.x += weight * trail->travel.x;
    sum->travel.y += weight * trail->travel.y;
    sum->seconds += weight * trail->seconds;
}

static inline bool move_alike(struct point a, struct point b) {
    return squared((struct point){a.x - b.x, a.y - b.y}) <= a.x * b.x + a.y * b.y;
}

/* A block on a thing's edge is part background, matches poorly, and reads too slow. */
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
static bool has_outline(const struct thing *thing) {
    return thing->outline >= fmax(SURE_OUTLINE, sqrt(thing->blocks));
}

/* Takes up all loose blocks that touch the seed, or those, and move alike. */
static struct thing join(struct things *self, const struct trails *trails, const struct field *field,
                         int seed) {
    const int cols = trails->cols;
    struct thing thing = {.left = cols, .top = trails->rows};
    struct trail sum = {0};
    float weights = 0;
    int depth = 0;
    self->stack[depth++] = seed;
    self->loose[seed] = false;
    while (depth) {
        const int index = self->stack[--depth];
        const int col = index % cols;
        const int row = index / cols;
        const struct point velocity = trails->grid[index].velocity;
        thing.blocks++;
        thing.left = min_int(thing.left, col);
        thing.right = max_int(thing.right, col);
        thing.top = min_int(thing.top, row);
        thing.bottom = max_int(thing.bottom, row);
        const struct appearance block = field->planes.appearance[index];
        const float weight = weight_of(block);
        add_weighted(&sum, &trails->grid[index], weight);
        weights += weight;
        opacity_add(&thing.opacity, block);
        thing.outline += outline_in(block, field->planes.vectors[index]);
        add_reach(self, trails, index, &thing.reach);
        for (int y = max_int(row - 1, 0); y <= min_int(row + 1, trails->rows - 1); y++) {
            for (int other = y * cols + max_int(col - 1, 0); other <= y * cols + min_int(col + 1, cols - 1);
                 other++) {
                if (self->loose[other] && move_alike(velocity, trails->grid[other].velocity)) {
                    self->loose[other] = false;
                    self->stack[depth++] = other;
                }
            }
        }
    }
    add_weighted(&thing.mean, &sum, 1 / weights);
    return thing;
}

static struct sighting describe(const struct thing *thing, const struct field *field) {
    const int x = thing->left * field->block;
    const int y = thing->top * field->block;
    return (struct sighting){
        .seen = true,
        .x = x,
        .y = y,
        .width = min_int((thing->right + 1) * field->block, field->width) - x,
        .height = min_int((thing->bottom + 1) * field->block, field->height) - y,
        .velocity = thing->mean.velocity,
    };
}

/* A direction reaches 60 degrees to either side, so that a diagonal is safely in both of its own. */
static bool meets(const struct sighting *sighting, const struct event_rules *rules) {
    const struct point velocity = sighting->velocity;
    const float speed = sqrtf(squared(velocity));
    const float along[] = {[HEADING_ANY] = speed,
                           [HEADING_RIGHT] = velocity.x,
                           [HEADING_DOWN] = velocity.y,
                           [HEADING_LEFT] = -velocity.x,
                           [HEADING_UP] = -velocity.y};
    return max_int(sighting->width, sighting->height) >= rules->min_size &&
           speed >= (float)rules->min_speed && along[rules->direction] >= speed / 2;
}

void things_find(struct things *things, const struct trails *trails, const struct field *field,
                 struct sighting *sightings) {
    int largest[MAX_ZONES] = {0};
    things->suspect = field->suspect;
    rain_observe(&things->rain, trails, field);
    const int *const end = trails->moving + trails->moving_count;
    for (int zone = 0; zone < things->zone_count; zone++)
        sightings[zone].seen = false;
    for (const int *index = trails->moving; index < end; index++)
        things->loose[*index] = things->map[*index] != BLOCK_IS_MASKED;
    for (const int *index = trails->moving; index < end; index++) {
        struct reach reach = {0};
        if (things->loose[*index])
            add_reach(things, trails, *index, &reach);
        if (!reach.enough && !reach.far)
            continue;
        const struct thing thing = join(things, trails, field, *index);
        if (!has_outline(&thing) || rain_explains(&things->rain, thing.mean.velocity, thing.opacity,
                                                  thing.blocks * field->block * field->block))
            continue;
        const struct sighting sighting = describe(&thing, field);
        for (int zone = 0; zone < things->zone_count; zone++) {
            if (has_come_far_enough(&thing, zone, &things->rules[zone]) && thing.blocks > largest[zone] &&
                meets(&sighting, &things->rules[zone])) {
                largest[zone] = thing.blocks;
                sightings[zone] = sighting;
            }
        }
    }
    for (const int *index = trails->moving; index < end; index++)
        things->loose[*index] = false;
}
