#include "base/field.h"
#include "base/integer.h"
#include "cli/output/print.h"

#include <math.h>

/* Two characters to a cell fill an 80 x 24 terminal. */
enum { ARROW_COLS = 40, ARROW_ROWS = 22 };

struct motion {
    int blocks, moving;
    double dx, dy;  /* the mean over the moving blocks, in pixels */
    double longest; /* pixels */
};

static struct motion measure(const mvec_field *field, int left, int top, int cols, int rows) {
    struct motion motion = {0};
    for (int y = top; y < min_int(top + rows, field->rows); y++) {
        for (int x = left; x < min_int(left + cols, field->cols); x++) {
            mvec_vector vector = mvec_field_vectors(field)[y * field->cols + x];
            motion.blocks++;
            if (!vector.dx && !vector.dy)
                continue;
            motion.moving++;
            motion.dx += vector.dx;
            motion.dy += vector.dy;
            motion.longest = fmax(motion.longest, hypot(vector.dx, vector.dy) / QUARTERS);
        }
    }
    motion.dx /= QUARTERS * max_int(motion.moving, 1);
    motion.dy /= QUARTERS * max_int(motion.moving, 1);
    return motion;
}

static void print_motion(FILE *out, const mvec_field *field) {
    const struct motion motion = measure(field, 0, 0, field->cols, field->rows);
    fprintf(out, "  %3.0f%% of blocks move", 100.0 * motion.moving / motion.blocks);
    if (motion.moving)
        fprintf(out, "  mean vector (%+.2f, %+.2f)  longest %.1f px", motion.dx, motion.dy, motion.longest);
}

static void print_object(FILE *out, const mvec_object *object, const mvec_field *field) {
    fprintf(out, "  object %llu  %dx%d at (%d, %d)  velocity (%+.0f, %+.0f) px/s  age %.1f s",
            (unsigned long long)object->id, object->box.width, object->box.height, object->box.x,
            object->box.y, object->vx, object->vy, object->age);
    for (int bit = 0, shown = 0; mvec_field_zone(field, bit); bit++)
        if (bit < 32 && object->zones >> bit & 1)
            fprintf(out, "%s%s", shown++ ? ", " : "  in ", mvec_field_zone(field, bit));
    fputc('\n', out);
}

void print_summary(FILE *out, const mvec_field *field) {
    int count = 0;
    const mvec_object *objects = mvec_field_objects(field, &count);
    fprintf(out, "%s  frame %llu", field->stream, (unsigned long long)field->frame);
    if (!isnan(field->pts))
        fprintf(out, "  %.2f s", field->pts);
    fprintf(out, "  %dx%d", field->width, field->height);
    if (mvec_field_vectors(field))
        print_motion(out, field);
    if (objects)
        fprintf(out, "  %d object%s", count, count == 1 ? "" : "s");
    fputs(field->suspect ? "  (suspect)\n" : field->cut ? "  (cut)\n" : "\n", out);
    for (int i = 0; objects && i < count; i++)
        print_object(out, &objects[i], field);
}

/* A vector points back to where the object was, so the arrow is its opposite. */
static const char *arrow_for(struct motion motion) {
    static const char *const arrows[] = {"←", "↖", "↑", "↗", "→", "↘", "↓", "↙"};
    const double least_pixels = 0.5;
    if (2 * motion.moving < motion.blocks || hypot(motion.dx, motion.dy) < least_pixels)
        return "·";
    return arrows[(lround(atan2(motion.dy, motion.dx) / M_PI_4) + 8) % 8];
}

void print_arrows(FILE *out, const mvec_field *field) {
    int cell = max_int(divide_up(field->cols, ARROW_COLS), divide_up(field->rows, ARROW_ROWS));
    for (int y = 0; y < field->rows; y += cell)
        for (int x = 0; x < field->cols; x += cell)
            fprintf(out, "%s%c", arrow_for(measure(field, x, y, cell, cell)),
                    x + cell < field->cols ? ' ' : '\n');
}
