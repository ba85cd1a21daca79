/* An object has an outline in the picture. A ghost has one only in the model. */
#include "scene/ghosts.h"

enum { DIRECTIONS = 4 };

static const float steady_seconds = 0.3F;

/* Sums along one side of a patch: of how much stronger the outline is in the picture than in the model, and
 * of how much it could be. */
struct outline {
    float gain, most;
};

static inline bool is_candidate(const struct block_model *model) {
    return model->difference > 0 && !model->is_visited && model->steady >= steady_seconds &&
           model->swaying <= 0;
}

/* The outermost block may have only a sliver of the patch, so the next one inward stands in if it is
 * stronger. */
static inline void add_outline(struct outline *outline, const struct block_model *outside,
                               const struct block_model *edge, const struct block_model *inner) {
    const struct block_model *inside = inner && inner->difference > edge->difference ? inner : edge;
    outline->gain +=
        look_distance(inside->latest, outside->latest) - look_distance(inside->usual, outside->latest);
    outline->most += inside->difference;
}

/* Lists the patch of steady foreground around the seed, and returns its size. */
static int explore(struct background *self, int seed, int *queue, struct outline outlines[DIRECTIONS]) {
    const int cols = self->cols;
    int count = 0;
    queue[count++] = seed;
    self->blocks[seed].is_visited = true;
    for (int next = 0; next < count; next++) {
        const int index = queue[next];
        struct block_model *model = &self->blocks[index];
        struct block_model *const beside[DIRECTIONS] = {
            index % cols ? model - 1 : NULL, (index + 1) % cols ? model + 1 : NULL,
            index >= cols ? model - cols : NULL, index + cols < cols * self->rows ? model + cols : NULL};
        for (int side = 0; side < DIRECTIONS; side++) {
            struct block_model *other = beside[side];
            if (other && other->difference == 0) {
                add_outline(&outlines[side], other, model, beside[side ^ 1]);
            } else if (other && is_candidate(other)) {
                other->is_visited = true;
                queue[count++] = (int)(other - self->blocks);
            }
        }
    }
    return count;
}

/* One side is not enough. The front of a plain object that was learnt has no outline towards the rest of it.
 */
static bool is_ghost(const struct outline outlines[DIRECTIONS]) {
    int votes = 0;
    float gain = 0, most = 0;
    for (int side = 0; side < DIRECTIONS; side++) {
        votes += (outlines[side].gain < 0) - (outlines[side].gain > 0);
        gain += outlines[side].gain;
        most += outlines[side].most;
    }
    return votes >= 2 && 4 * gain < -most;
}

void ghosts_absorb(struct background *background, int *queue) {
    for (int next = 0; next < background->compared_count; next++) {
        const int seed = background->compared[next];
        if (!is_candidate(&background->blocks[seed]))
            continue;
        struct outline outlines[DIRECTIONS] = {0};
        const int count = explore(background, seed, queue, outlines);
        for (int i = is_ghost(outlines) ? 0 : count; i < count; i++) {
            struct block_model *model = &background->blocks[queue[i]];
            model->usual = model->latest;
            model->difference = 0;
        }
    }
}
