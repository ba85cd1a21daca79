#include "decisions.h"

#include <math.h>

/* All in steps of the quantiser. A block's residual is skipped below the first, for each pixel, and the block
 * is flat below the second. The third is what three more vectors must save. */
static const double negligible_residual = 0.05;
static const double flat_activity = 0.15;
static const double worthwhile_saving = 40;

/* Of the activity, the share that motion leaves unexplained at a cut. */
static const double unexplained_at_cut = 0.85;

/* A block is predicted from the reference or from its surroundings, whichever leaves less. */
static uint32_t residual_at(const mvec_field *field, int index) {
    uint32_t sad = mvec_field_sad(field)[index];
    uint32_t activity = mvec_field_activity(field)[index];
    return sad < activity ? sad : activity;
}

/* Small units nearly always code a residual better, as each can be skipped or merged on its own. */
bool should_split(const struct frame_motion *motion, int col, int row, double qp) {
    const mvec_field *small = motion->small;
    const double step = exp2((qp - 4) / 6);
    const double steps_in_block = step * small->block * small->block;
    double saving = residual_at(motion->large, row * motion->large->cols + col);
    bool negligible = true;
    bool flat = true;
    for (int i = 0; i < 4; i++) {
        const int index = (2 * row + i / 2) * small->cols + 2 * col + i % 2;
        saving -= residual_at(small, index);
        negligible &= residual_at(small, index) < negligible_residual * steps_in_block;
        flat &= mvec_field_activity(small)[index] < flat_activity * steps_in_block;
    }
    return saving >= worthwhile_saving * step || !(negligible || flat);
}

int64_t residual_of(const struct frame_motion *motion, bool keyframe) {
    const mvec_field *field = motion->small;
    int64_t sum = 0;
    for (int i = 0; i < field->cols * field->rows; i++)
        sum += keyframe ? mvec_field_activity(field)[i] : residual_at(field, i);
    return sum;
}

bool is_cut(const struct frame_motion *motion) {
    return (double)residual_of(motion, false) > unexplained_at_cut * (double)residual_of(motion, true);
}
