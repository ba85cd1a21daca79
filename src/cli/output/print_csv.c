#include "base/field.h"
#include "cli/output/print.h"

#include <inttypes.h>

void print_csv(FILE *out, const mvec_field *field, bool with_heading) {
    const mvec_vector *vectors = mvec_field_vectors(field);
    const uint8_t *confidence = mvec_field_confidence(field);
    const uint32_t *activity = mvec_field_activity(field);
    if (with_heading)
        fprintf(out, "frame,ref,pts,x,y,width,height,dx,dy,sad%s%s\n", confidence ? ",confidence" : "",
                activity ? ",activity" : "");
    char pts[32] = "";
    if (isfinite(field->pts))
        snprintf(pts, sizeof pts, "%.6f", field->pts);
    for (int i = 0; i < field->cols * field->rows; i++) {
        const int x = i % field->cols * field->block;
        const int y = i / field->cols * field->block;
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",%s,%d,%d,%d,%d,%g,%g,%" PRIu32, field->frame, field->ref, pts,
                x, y, min_int(field->block, field->width - x), min_int(field->block, field->height - y),
                (double)vectors[i].dx / QUARTERS, (double)vectors[i].dy / QUARTERS, mvec_field_sad(field)[i]);
        if (confidence)
            fprintf(out, ",%d", confidence[i]);
        if (activity)
            fprintf(out, ",%" PRIu32, activity[i]);
        fputc('\n', out);
    }
}
