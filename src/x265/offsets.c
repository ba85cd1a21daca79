#include "offsets.h"

#include <math.h>
#include <stdlib.h>

/* The QP falls by this much each time that a block's age doubles. */
static const double strength = 0.8;
/* Nothing lasts for ever, and the first frame is taken to last a little. */
static const double most_kept = 0.95;
static const float first_age = 4;

static int nearest_block(int place, int quarters, int count) {
    const int moved = (int)lround(place + quarters / 64.0);
    return moved < 0 || moved >= count ? -1 : moved;
}

float *offsets_advance(struct offsets *offsets, const mvec_field *field, double qp) {
    const int blocks = field->cols * field->rows;
    if (!offsets->values) {
        if (!(offsets->values = calloc(3 * (size_t)blocks, sizeof(float))))
            return NULL;
        offsets->ages[0] = offsets->values + blocks;
        offsets->ages[1] = offsets->ages[0] + blocks;
        for (int i = 0; i < blocks; i++)
            offsets->ages[0][i] = first_age;
    }
    float *before = offsets->ages[0], *now = offsets->ages[1];
    offsets->ages[0] = now;
    offsets->ages[1] = before;
    const double coding_error = 0.1 * exp2((qp - 4) / 6) * field->block * field->block;
    for (int i = 0; i < blocks; i++) {
        const mvec_vector vector = mvec_field_vectors(field)[i];
        const int col = nearest_block(i % field->cols, vector.dx, field->cols),
                  row = nearest_block(i / field->cols, vector.dy, field->rows);
        const double kept = most_kept * fmax(0, 1 - mvec_field_sad(field)[i] /
                                                        (mvec_field_activity(field)[i] + coding_error));
        now[i] = (float)(kept * (1 + (col < 0 || row < 0 ? 0 : before[row * field->cols + col])));
        offsets->values[i] = (float)(-strength * log2(1.0 + now[i]));
    }
    return offsets->values;
}

void offsets_free(struct offsets *offsets) {
    free(offsets->values);
    *offsets = (struct offsets){0};
}
