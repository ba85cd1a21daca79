#include "scene/segmentation.h"

#include "scene/zone_map.h"

#include <stdlib.h>
#include <string.h>

enum { UNLABELLED = -1 };

/* A block is left out if it is so much weaker than one beside it, and is not claimed if it is so much weaker
 * than the object. */
static const float fringe_share = 0.25F;
static const float faint_share = 0.2F;
/* An object that is at most this wide for its height is two, if a column of it is so much weaker than those
 * on both sides. */
static const float widest_upright = 1.2F;
static const float waist_share = 0.4F;

struct pass {
    struct segmentation *self;
    const struct evidence *evidence;
    const struct field *field;
    const struct object *objects;
    int count;
};

void segmentation_free(struct segmentation *segmentation) {
    free(segmentation->owners);
    free(segmentation->blobs);
    free(segmentation->costs);
    free(segmentation->foreground);
    free(segmentation->queue);
    *segmentation = (struct segmentation){0};
}

int segmentation_reset(struct segmentation *segmentation, const struct field *field, struct error *error) {
    const size_t blocks = field_blocks(field);
    segmentation_free(segmentation);
    segmentation->owners = malloc(blocks);
    segmentation->blobs = calloc(blocks, sizeof *segmentation->blobs);
    segmentation->costs = calloc(blocks, sizeof *segmentation->costs);
    segmentation->foreground = calloc(blocks, sizeof *segmentation->foreground);
    segmentation->queue = calloc(blocks, sizeof *segmentation->queue);
    return segmentation->owners && segmentation->blobs && segmentation->costs && segmentation->foreground &&
                   segmentation->queue
               ? 0
               : FAIL_NO_MEMORY(error);
}

/* A block that is far weaker than one beside it has only a fringe of that object, or its shadow. */
static bool is_fringe(const struct pass *pass, int index) {
    int neighbours[8];
    float strongest = 0;
    for (int i = list_neighbours(pass->field, index, neighbours) - 1; i >= 0; i--)
        strongest = max_float(strongest, evidence_difference(pass->evidence, neighbours[i]));
    return evidence_difference(pass->evidence, index) < fringe_share * strongest;
}

static inline bool is_too_faint(const struct pass *pass, const struct object *object, int index) {
    return evidence_difference(pass->evidence, index) < faint_share * object->contrast &&
           !evidence_track(pass->evidence, index);
}

/* Returns the new count of the candidates, which are in the queue. */
static inline int consider(const struct pass *pass, int index, int count) {
    struct segmentation *self = pass->self;
    if (self->blobs[index] || pass->evidence->zone_map[index] == BLOCK_IS_MASKED || is_fringe(pass, index))
        return count;
    self->blobs[index] = UNLABELLED;
    self->queue[count] = index;
    return count + 1;
}

/* Without the background, as while the camera moves, only the vectors are left. Returns the count. */
static int list_candidates(const struct pass *pass) {
    const struct background *background = pass->evidence->background;
    const struct tracks *tracks = pass->evidence->tracks;
    int count = 0;
    for (int i = 0; i < background->compared_count; i++)
        if (evidence_difference(pass->evidence, background->compared[i]) > 0)
            count = consider(pass, background->compared[i], count);
    for (int i = 0; pass->evidence->has_vectors && i < tracks->moving_count; i++) {
        const int index = tracks->moving[i];
        if (!pass->self->blobs[index] && tracks->grid[index].fields > 1 &&
            (background_is_blind(background) || !evidence_sways(pass->evidence, index)))
            count = consider(pass, index, count);
    }
    return count;
}

static void find_blobs(const struct pass *pass) {
    struct segmentation *self = pass->self;
    for (; self->foreground_count; self->foreground_count--)
        self->blobs[self->foreground[self->foreground_count - 1]] = 0;
    memset(self->owners, NOBODY, field_blocks(pass->field));
    for (int count = list_candidates(pass), candidate = 0, label = 0; candidate < count; candidate++) {
        const int seed = self->queue[candidate];
        if (self->blobs[seed] != UNLABELLED)
            continue;
        int next = self->foreground_count;
        self->blobs[seed] = ++label;
        self->foreground[self->foreground_count++] = seed;
        for (int neighbours[8]; next < self->foreground_count; next++) {
            for (int i = list_neighbours(pass->field, self->foreground[next], neighbours) - 1; i >= 0; i--) {
                if (self->blobs[neighbours[i]] == UNLABELLED) {
                    self->blobs[neighbours[i]] = label;
                    self->foreground[self->foreground_count++] = neighbours[i];
                }
            }
        }
    }
}

/* From 0 if the block moves as the object does or has no vector, to 1 if it moves quite otherwise. */
static inline float disagreement(const struct pass *pass, const struct object *object, int index) {
    const struct track *track = evidence_track(pass->evidence, index);
    if (!track || object->pictures < 2)
        return 0;
    const struct point apart = point_minus(track->velocity, object->velocity);
    const float slack = 1 / pass->evidence->step;
    return min_float(1, point_dot(apart, apart) /
                            (point_dot(track->velocity, track->velocity) +
                             point_dot(object->velocity, object->velocity) + slack * slack));
}

/* An object that is coming into view seems slower than it is, so only the direction counts. */
static inline bool goes_against(const struct pass *pass, const struct object *object, int index) {
    const struct track *track = evidence_track(pass->evidence, index);
    return track && object->id && point_dot(track->velocity, object->velocity) < 0;
}

/* A block goes to the object whose middle it is nearest to, for its size, and whose motion it has. Objects
 * that are confirmed, and were seen last, come first. */
static void claim(const struct pass *pass, int owner) {
    struct segmentation *self = pass->self;
    const struct field *field = pass->field;
    const struct object *object = &pass->objects[owner];
    const float block = (float)field->block;
    const struct box near = box_grown(object->box, block / 2);
    const struct point centre = box_centre(near);
    const struct point half = point_times(box_size(near), 0.5F);
    for (int row = max_int(0, (int)(near.top / block));
         row < field->rows && ((float)row + 0.5F) * block <= near.bottom; row++) {
        for (int col = max_int(0, (int)(near.left / block));
             col < field->cols && ((float)col + 0.5F) * block <= near.right; col++) {
            const int index = row * field->cols + col;
            const struct point at = {((float)col + 0.5F) * block, ((float)row + 0.5F) * block};
            if (!self->blobs[index] || !box_contains(near, at) || is_too_faint(pass, object, index))
                continue;
            const struct point off = {(at.x - centre.x) / half.x, (at.y - centre.y) / half.y};
            const float cost = point_dot(off, off) + disagreement(pass, object, index) +
                               (object->id ? 0 : 2.F) + object->unseen - pass->evidence->step;
            if (self->owners[index] == NOBODY || cost < self->costs[index]) {
                self->owners[index] = (uint8_t)owner;
                self->costs[index] = cost;
            }
        }
    }
}

/* Of the blobs that it has blocks in, an object keeps the one with the most, and those that lie mostly in its
 * box, as behind a post. */
static void give_up_strays(const struct pass *pass) {
    struct segmentation *self = pass->self;
    struct piece {
        int blocks, blob;
        float left, right;
    } largest[MAX_FOLLOWED] = {{0}};
    for (int round = 0; round < 2; round++) {
        for (int first = 0, end = 0; first < self->foreground_count; first = end) {
            const int blob = self->blobs[self->foreground[first]];
            struct piece pieces[MAX_FOLLOWED];
            memset(pieces, 0, (size_t)pass->count * sizeof *pieces);
            for (; end < self->foreground_count && self->blobs[self->foreground[end]] == blob; end++) {
                const int owner = self->owners[self->foreground[end]];
                if (owner == NOBODY)
                    continue;
                const float x = centre_of_block(pass->field, self->foreground[end]).x;
                struct piece *piece = &pieces[owner];
                *piece =
                    (struct piece){piece->blocks + 1, blob, piece->blocks ? min_float(piece->left, x) : x,
                                   max_float(piece->right, x)};
                if (!round && piece->blocks > largest[owner].blocks)
                    largest[owner] = *piece;
            }
            for (int i = first; round && i < end; i++) {
                const int owner = self->owners[self->foreground[i]];
                if (owner == NOBODY || largest[owner].blob == blob)
                    continue;
                const float middle = (pieces[owner].left + pieces[owner].right) / 2;
                const bool is_beside = middle > largest[owner].right || middle < largest[owner].left;
                const bool is_stray = 2 * pieces[owner].blocks <= end - first;
                self->regions[owner].in_pieces |= is_beside && !is_stray;
                if (is_stray || (is_beside && object_is_parting(&pass->objects[owner])))
                    self->owners[self->foreground[i]] = NOBODY;
            }
        }
    }
}

/* Spreads the owners of the first `count` blocks in the queue over the foreground that has none. */
static void spread(const struct pass *pass, int count) {
    struct segmentation *self = pass->self;
    for (int next = 0, neighbours[8]; next < count; next++) {
        const int owner = self->owners[self->queue[next]];
        for (int i = list_neighbours(pass->field, self->queue[next], neighbours) - 1; i >= 0; i--) {
            const int index = neighbours[i];
            if (!self->blobs[index] || self->owners[index] != NOBODY ||
                (owner < pass->count && goes_against(pass, &pass->objects[owner], index)))
                continue;
            self->owners[index] = (uint8_t)owner;
            self->queue[count++] = index;
        }
    }
}

static void grow_the_known(const struct pass *pass) {
    struct segmentation *self = pass->self;
    int count = 0;
    for (int i = 0; i < self->foreground_count; i++)
        if (self->owners[self->foreground[i]] != NOBODY)
            self->queue[count++] = self->foreground[i];
    spread(pass, count);
}

/* The sums of an object's differences from the background, down each of its columns. */
enum { PROFILE_COLUMNS = 32 };

struct profile {
    int first; /* column */
    float sums[PROFILE_COLUMNS];
};

static float highest(const float *sums, int count) {
    float peak = 0;
    for (int i = 0; i < count; i++)
        peak = max_float(peak, sums[i]);
    return peak;
}

/* The column where the background shows between two that go side by side, or 0. */
static int find_waist(const struct profile *profile, int reach) {
    int waist = 0;
    float deepest = waist_share;
    for (int i = 1; i < PROFILE_COLUMNS - 1; i++) {
        const int before = min_int(i, reach);
        const float sides =
            min_float(highest(profile->sums + i - before, before),
                      highest(profile->sums + i + 1, min_int(reach, PROFILE_COLUMNS - i - 1)));
        if (profile->sums[i] < deepest * sides && 2 * sides >= highest(profile->sums, PROFILE_COLUMNS)) {
            deepest = profile->sums[i] / sides;
            waist = profile->first + i;
        }
    }
    return waist;
}

/* Only upright things, such as people, are told apart in this way. */
static void part_at_waist(const struct pass *pass, int owner) {
    struct segmentation *self = pass->self;
    const struct object *object = &pass->objects[owner];
    const int cols = pass->field->cols;
    const float block = (float)pass->field->block;
    const struct point size = box_size(object->box);
    if (!object->id || size.x > widest_upright * size.y || size.x > (PROFILE_COLUMNS - 4) * block)
        return;
    struct profile profile = {.first = (int)(box_centre(object->box).x / block) - PROFILE_COLUMNS / 2};
    for (int i = 0; i < self->foreground_count; i++) {
        const int index = self->foreground[i];
        if (self->owners[index] == owner)
            profile.sums[clamp_int(index % cols - profile.first, 0, PROFILE_COLUMNS - 1)] +=
                evidence_difference(pass->evidence, index);
    }
    const int waist = find_waist(&profile, max_int(2, (int)(size.y / block / 4)));
    self->regions[owner].in_pieces |= waist > 0;
    for (int i = 0; waist && object_is_parting(object) && i < self->foreground_count; i++) {
        const int index = self->foreground[i];
        if (self->owners[index] == owner && index % cols > waist)
            self->owners[index] = NOBODY;
    }
}

static void find_the_new(const struct pass *pass) {
    struct segmentation *self = pass->self;
    for (int i = 0; i < self->foreground_count && self->region_count < MAX_FOLLOWED; i++) {
        const int seed = self->foreground[i];
        if (self->owners[seed] != NOBODY || !evidence_is_changing(pass->evidence, seed))
            continue;
        self->regions[self->region_count] = (struct region){.neighbour = NOBODY};
        self->owners[seed] = (uint8_t)self->region_count++;
        self->queue[0] = seed;
        spread(pass, 1);
    }
}

/* An object that is not confirmed is the neighbour only of another such. */
static void note_contacts(const struct pass *pass, int index) {
    const int owner = pass->self->owners[index];
    const bool is_confirmed = owner < pass->count && pass->objects[owner].id;
    struct region *region = &pass->self->regions[owner];
    int neighbours[8];
    for (int i = list_neighbours(pass->field, index, neighbours) - 1; i >= 0; i--) {
        const int other = pass->self->owners[neighbours[i]];
        if (other == owner || other == NOBODY)
            continue;
        if (other < pass->count && (pass->objects[other].id || !is_confirmed))
            region->neighbour = min_int(region->neighbour, other);
        if (abs(neighbours[i] - index) == 1)
            region->contact += min_float(evidence_difference(pass->evidence, index),
                                         evidence_difference(pass->evidence, neighbours[i]));
    }
}

static void measure(const struct pass *pass) {
    struct segmentation *self = pass->self;
    for (int i = 0; i < self->foreground_count; i++) {
        const int index = self->foreground[i];
        if (self->owners[index] == NOBODY)
            continue;
        region_add(&self->regions[self->owners[index]], pass->evidence, index);
        note_contacts(pass, index);
    }
    for (int i = 0; i < self->region_count; i++)
        if (self->regions[i].blocks)
            region_finish(&self->regions[i], pass->field);
}

void segmentation_run(struct segmentation *segmentation, const struct evidence *evidence,
                      const struct object *objects, int count) {
    const struct pass pass = {segmentation, evidence, evidence->field, objects, count};
    for (int i = 0; i < count; i++)
        segmentation->regions[i] = (struct region){.neighbour = NOBODY};
    segmentation->region_count = count;
    find_blobs(&pass);
    for (int i = 0; i < count; i++)
        claim(&pass, i);
    give_up_strays(&pass);
    grow_the_known(&pass);
    for (int i = 0; i < count; i++)
        part_at_waist(&pass, i);
    find_the_new(&pass);
    measure(&pass);
}
