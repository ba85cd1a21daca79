#include "scene/clusters.h"

#include "options/options.h"

#include <stdlib.h>

enum {
    /* One field shows a change, and only the next shows that it goes on. */
    MIN_FIELDS = 2,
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

/* Of a cluster's blocks. */
struct survey {
    int blocks, outline, hidden, swaying, in_place;
    int left, top, right, bottom; /* in blocks, inclusive */
    struct track mean;
    struct opacity opacity;
    uint32_t zones;
    struct reach reach; /* of its furthest block in each zone */
};

void clusters_free(struct clusters *clusters) {
    free(clusters->stack);
    free(clusters->loose);
    *clusters = (struct clusters){0};
}

int clusters_reset(struct clusters *clusters, const struct field *field, struct error *error) {
    clusters_free(clusters);
    clusters->stack = calloc(field_blocks(field), sizeof *clusters->stack);
    clusters->loose = calloc(field_blocks(field), sizeof *clusters->loose);
    return clusters->stack && clusters->loose ? 0 : FAIL_NO_MEMORY(error);
}

/* Chance matches, as between streaks of rain, make tracks that are mostly gaps. Travel across a gap is a
 * guess, which overstates a leaf that moves in jerks, so the track counts in full only with few gaps. */
static inline float trust_in(const struct tracks *tracks, const struct track *track) {
    const float density = (float)track->fields * tracks->step / track->seconds;
    return density < 0.6F ? 0 : density < 0.8F ? density / 0.8F : 1;
}

/* Where things sway, vectors find long ways by chance. What passes in front of them also hides them. */
static inline void add_reach(const struct zone_rules *all, const struct evidence *evidence, int index,
                             bool sways, struct reach *reach) {
    const struct tracks *tracks = evidence->tracks;
    const struct track *track = &tracks->grid[index];
    if (track->fields < MIN_FIELDS || (sways && !background_may_be_hidden(evidence->background, index)))
        return;
    const float travel_squared = point_dot(track->travel, track->travel);
    const float trust = trust_in(tracks, track);
    /* A zone with an anchor may lie under any part of an object. */
    uint32_t zones = (evidence->zone_map[index] | all->anchored) & ~reach->far;
    for (; zones; zones &= zones - 1) {
        const struct event_rules *rules = &all->of[__builtin_ctz(zones)];
        const float least = (float)(rules->min_travel * rules->min_travel);
        if (track->seconds * DECIMAL_UNIT + 0.5F < (float)rules->min_duration)
            continue;
        if (travel_squared >= least * FAR_FACTOR * FAR_FACTOR)
            reach->far |= zones & -zones;
        else if (travel_squared * trust * trust >= least && !evidence->field->suspect && !sways)
            reach->enough |= zones & -zones;
    }
}

/* One stray block is not believed over a short way, and nor is a bough, which slows as it nears the end of
 * its swing. */
static bool has_come_far_enough(const struct survey *survey, int zone, const struct event_rules *rules) {
    const float share = 0.95F;
    const float pace = 0.85F;
    const float travel = point_length(survey->mean.travel);
    return survey->reach.far >> zone & 1 ||
           (survey->reach.enough >> zone & 1 && travel >= share * (float)rules->min_travel &&
            point_length(survey->mean.velocity) * survey->mean.seconds >= pace * travel);
}

static inline void add_weighted(struct track *sum, const struct track *track, float weight) {
    sum->velocity.x += weight * track->velocity.x;
    sum->velocity.y += weight * track->velocity.y;
    sum->travel.x += weight * track->travel.x;
    sum->travel.y += weight * track->travel.y;
    sum->seconds += weight * track->seconds;
}

static inline bool move_alike(struct point a, struct point b) {
    const struct point apart = point_minus(a, b);
    return point_dot(apart, apart) <= point_dot(a, b);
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
static bool has_outline(const struct survey *survey) {
    return survey->outline >= fmax(SURE_OUTLINE, sqrt(survey->blocks));
}

/* A wave's vectors add up to a long way, but its track gets no further than the flag or the pond. */
static inline bool runs_in_place(const struct track *track, const struct field *field, int index) {
    const struct point way =
        point_minus(centre_of_block(field, index), centre_of_block(field, track->first_block));
    return point_length(track->travel) > 2 * (point_length(way) + (float)field->block);
}

/* Takes up all loose blocks that touch the seed, or those, and move alike. */
static struct survey join(struct clusters *self, const struct evidence *evidence,
                          const struct zone_rules *rules, int seed) {
    const struct tracks *tracks = evidence->tracks;
    const struct field *field = evidence->field;
    const int cols = tracks->cols;
    struct survey survey = {.left = cols, .top = tracks->rows};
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
        survey.blocks++;
        survey.hidden += background_may_be_hidden(evidence->background, index);
        const bool sways = evidence_sways(evidence, index);
        survey.swaying += sways;
        survey.in_place += sways && runs_in_place(&tracks->grid[index], field, index);
        survey.left = min_int(survey.left, col);
        survey.right = max_int(survey.right, col);
        survey.top = min_int(survey.top, row);
        survey.bottom = max_int(survey.bottom, row);
        const struct appearance block = field->planes.appearance[index];
        const float weight = match_weight(block);
        add_weighted(&sum, &tracks->grid[index], weight);
        weights += weight;
        opacity_add(&survey.opacity, block);
        survey.outline += outline_in(block, field->planes.vectors[index]);
        add_reach(rules, evidence, index, sways, &survey.reach);
        survey.zones |= evidence->zone_map[index];
        int neighbours[8];
        for (int i = 0, count = list_neighbours(field, index, neighbours); i < count; i++) {
            const int other = neighbours[i];
            if (self->loose[other] && move_alike(velocity, tracks->grid[other].velocity)) {
                self->loose[other] = false;
                self->stack[depth++] = other;
            }
        }
    }
    add_weighted(&survey.mean, &sum, 1 / weights);
    return survey;
}

/* Waves run over water and along a flag, and hide little of it. */
static bool is_wave(const struct survey *survey) {
    enum { LEAST_HIDDEN = 3 };
    const int quarters_to_hide = 2 * survey->in_place > survey->blocks ? 3 : 2;
    return 3 * survey->swaying > survey->blocks &&
           (4 * survey->hidden < quarters_to_hide * survey->blocks || survey->hidden < LEAST_HIDDEN);
}

static struct cluster describe(const struct survey *survey, int seed, const struct zone_rules *rules,
                               int side) {
    const float block = (float)side;
    struct cluster cluster = {.seed = seed,
                              .box = {(float)survey->left * block, (float)survey->top * block,
                                      (float)(survey->right + 1) * block,
                                      (float)(survey->bottom + 1) * block},
                              .velocity = survey->mean.velocity,
                              .area = (float)survey->blocks * block * block,
                              .zones = survey->zones};
    for (int zone = 0; zone <= EVERYWHERE; zone++)
        cluster.reached |= (uint32_t)has_come_far_enough(survey, zone, &rules->of[zone]) << zone;
    return cluster;
}

void clusters_begin(struct clusters *clusters, const struct evidence *evidence) {
    const struct tracks *tracks = evidence->tracks;
    rain_observe(&clusters->rain, tracks, evidence->field);
    for (int i = 0; i < tracks->moving_count; i++)
        clusters->loose[tracks->moving[i]] = evidence->zone_map[tracks->moving[i]] != BLOCK_IS_MASKED;
    clusters->next = 0;
}

bool clusters_take(struct clusters *clusters, const struct evidence *evidence, const struct zone_rules *rules,
                   struct cluster *cluster) {
    const struct tracks *tracks = evidence->tracks;
    while (clusters->next < tracks->moving_count) {
        const int seed = tracks->moving[clusters->next++];
        struct reach reach = {0};
        if (clusters->loose[seed])
            add_reach(rules, evidence, seed, evidence_sways(evidence, seed), &reach);
        if (!reach.enough && !reach.far)
            continue;
        const struct survey survey = join(clusters, evidence, rules, seed);
        *cluster = describe(&survey, seed, rules, evidence->field->block);
        if (has_outline(&survey) && !is_wave(&survey) &&
            !rain_explains(&clusters->rain, cluster->velocity, survey.opacity, (int)cluster->area))
            return true;
    }
    for (int i = 0; i < tracks->moving_count; i++)
        clusters->loose[tracks->moving[i]] = false;
    return false;
}
