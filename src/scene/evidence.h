/* All that is known of each block of one picture. Any thread. */
#pragma once

#include "scene/background.h"
#include "scene/tracks.h"

struct evidence {
    const struct field *field;
    const struct tracks *tracks;
    const struct background *background;
    const uint32_t *zone_map;
    float step;       /* seconds since the picture before */
    bool has_vectors; /* the tracks are of this field */
};

/* NULL unless its vector shows it to move. */
static inline const struct track *evidence_track(const struct evidence *evidence, int block) {
    return evidence->has_vectors && tracks_is_moving(evidence->tracks, block) ? &evidence->tracks->grid[block]
                                                                              : NULL;
}

/* 0 unless it is foreground. */
static inline float evidence_difference(const struct evidence *evidence, int block) {
    return evidence->background->blocks[block].difference;
}

static inline bool evidence_is_changing(const struct evidence *evidence, int block) {
    const float lately_seconds = 0.5F;
    return evidence->background->blocks[block].steady < lately_seconds || evidence_track(evidence, block);
}

static inline bool evidence_sways(const struct evidence *evidence, int block) {
    return tracks_is_restless(evidence->tracks, block) || background_sways(evidence->background, block);
}

static inline struct point centre_of_block(const struct field *field, int block) {
    const int row = block / field->cols;
    return (struct point){((float)(block % field->cols) + 0.5F) * (float)field->block,
                          ((float)row + 0.5F) * (float)field->block};
}

/* The nearest, if the point is outside the frame. */
static inline int block_under(const struct field *field, struct point point) {
    return clamp_int((int)point.y / field->block, 0, field->rows - 1) * field->cols +
           clamp_int((int)point.x / field->block, 0, field->cols - 1);
}

/* Returns how many there are. */
static inline int list_neighbours(const struct field *field, int block, int neighbours[8]) {
    const int cols = field->cols;
    const int col = block % cols;
    const int row = block / cols;
    if (col > 0 && col < cols - 1 && row > 0 && row < field->rows - 1) {
        const int offsets[8] = {-cols - 1, -cols, 1 - cols, -1, 1, cols - 1, cols, cols + 1};
        for (int i = 0; i < 8; i++)
            neighbours[i] = block + offsets[i];
        return 8;
    }
    int count = 0;
    for (int y = max_int(row - 1, 0); y <= min_int(row + 1, field->rows - 1); y++)
        for (int x = max_int(col - 1, 0); x <= min_int(col + 1, field->cols - 1); x++)
            if (x != col || y != row)
                neighbours[count++] = y * field->cols + x;
    return count;
}
