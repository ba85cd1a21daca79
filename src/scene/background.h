/* A model of how each block looks when nothing is in front of it. It shows what vectors cannot: the inside of
 * a plain object, and one that has stopped or is too slow. One thread at a time. */
#pragma once

#include "base/field.h"

/* A block's mean and its standard deviation, in levels. */
struct look {
    float level, spread;
};

static inline float look_distance(struct look a, struct look b) {
    return fabsf(a.level - b.level) + fabsf(a.spread - b.spread) / 2;
}

struct block_model {
    struct look usual;
    struct look above, below; /* how far it is to each side of that, on average */
    struct look latest;
    struct look held; /* the block has stayed near this for `steady` seconds */
    float steady;
    float step;       /* seconds that the latest look stands for */
    float difference; /* of the latest look from the usual one, in levels; 0 unless it is foreground */
    float swaying;    /* seconds for which it still counts as swaying */
    int8_t trend;     /* the sign of the latest change of level */
    uint8_t turns;    /* how often that has changed since the block was last at rest */
    bool is_lit_anew; /* it differs, but only as light and shadow make it */
    bool has_jumped;  /* since the picture before, by more than its noise */
    bool is_visited;  /* by the search for ghosts */
};

/* A block is idle while its appearance stays within these. They hold nothing if it is not at rest. */
struct idle_range {
    uint16_t least_mean, most_mean, least_variance, most_variance;
};

/* What is on a block. A passing object is one that is really going by. */
enum cover { COVER_NONE, COVER_TENTATIVE, COVER_CONFIRMED, COVER_PASSING };

struct background {
    int cols, rows;
    struct block_model *blocks;
    struct idle_range *ranges;
    /* The blocks that the latest comparison looked at. All foreground is among them. */
    int *compared, compared_count;
    int next_due;        /* idle blocks take turns */
    float pictures;      /* that it has learnt from */
    float blind_seconds; /* left until the camera counts as still again */
};

/* Starts zeroed. Takes the field's reference as the background. */
int background_reset(struct background *background, const struct field *field, struct error *error);

/* Takes the frame of a field of the same size. */
void background_adopt(struct background *background, const struct field *field);

/* Finds the foreground, `step` seconds after the frame before. There is none while the camera moves. */
void background_compare(struct background *background, const struct field *field, float step,
                        bool camera_moves);

/* Follows each comparison. `covers` has an enum cover for each block. */
void background_learn(struct background *background, const uint8_t *covers);

static inline bool background_is_blind(const struct background *background) {
    return background->blind_seconds > 0;
}

static inline bool background_may_be_hidden(const struct background *background, int block) {
    return background_is_blind(background) || background->blocks[block].difference > 0;
}

/* Whether the block, or one beside it, has lately gone to and fro without rest, as leaves, water and flags
 * do. */
bool background_sways(const struct background *background, int block);

void background_free(struct background *background);
