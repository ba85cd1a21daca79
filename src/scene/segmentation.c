#include "scene/segmentation.h"

#include "scene/parting.h"
#include "scene/zone_map.h"

#include <stdlib.h>
#include <string.h>

enum { UNLABELLED = -1 };

/* A block is left out if it is so much weaker than one beside it, and is not claimed if it is so much weaker
 * than the object. */
static const float fringe_share = 0.25F;
static const float faint_share = 0.2F;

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

/* Spreads the owners of the first `count` blocks in the queue over the foreground that has none. Returns the
 * new count. */
static int spread(const struct pass *pass, int count) {
    struct segmentation *self = pass->self;
    for (int next = 0, neighbours[8]; next < count; next++) {
        const int owner = self->owners[self->queue[next]];
        for (int i = list_neighbours(pass->field, self->queue[next], neighbours) - 1; i >= 0; i--) {
            const int index = neighbours[i];
            if (!self->blobs[index] || self->owners[index] != NOBODY)
                continue;
            self->owners[index] = (uint8_t)owner;
            self->queue[count++] = index;
        }
    }
    return count;
}

static void grow_the_known(const struct pass *pass) {
    struct segmentation *self = pass->self;
    int count = 0;
    for (int i = 0; i < self->foreground_count; i++)
        if (self->owners[self->foreground[i]] != NOBODY)
            self->queue[count++] = self->foreground[i];
    spread(pass, count);
}

/* The last places are kept from specks, of which there may be any number. */
static void find_the_new(const struct pass *pass) {
    enum { RESERVED = 32, SPECK_BLOCKS = 6 };
    struct segmentation *self = pass->self;
    for (int i = 0; i < self->foreground_count && self->region_count < MAX_FOLLOWED; i++) {
        const int seed = self->foreground[i];
        if (self->owners[seed] != NOBODY || !evidence_is_changing(pass->evidence, seed))
            continue;
        self->regions[self->region_count] = (struct region){.neighbour = NOBODY};
        self->owners[seed] = (uint8_t)self->region_count++;
        self->queue[0] = seed;
        int blocks = spread(pass, 1);
        if (self->region_count <= MAX_FOLLOWED - RESERVED || blocks > SPECK_BLOCKS)
            continue;
        for (self->region_count--; blocks; blocks--)
            self->owners[self->queue[blocks - 1]] = NOBODY;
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
    parting_by_blobs(segmentation, evidence->field, objects, count);
    grow_the_known(&pass);
    for (int i = 0; i < count; i++)
        parting_at_waist(segmentation, evidence, &objects[i], i);
    find_the_new(&pass);
    measure(&pass);
}
