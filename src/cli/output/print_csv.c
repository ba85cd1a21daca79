#include "base/field.h"
#include "cli/output/print.h"

#include <inttypes.h>

static void print_quoted(FILE *out, const char *text) {
    fputc('"', out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "%c\"" : "%c", *text);
    fputc('"', out);
}

void print_csv(FILE *out, const mvec_field *field, bool with_heading, bool with_stream) {
    const struct vector *vectors = (const struct vector *)mvec_field_vectors(field);
    const struct remainder *remainders = (const struct remainder *)mvec_field_remainders(field);
    const uint8_t *confidence = mvec_field_confidence(field);
    const uint8_t *occlusion = mvec_field_occlusion(field);
    const uint32_t *activity = mvec_field_activity(field);
    if (with_heading)
        fprintf(out, "frame,ref,pts,x,y,width,height,dx,dy,sad%s%s%s%s\n", confidence ? ",confidence" : "",
                occlusion ? ",occlusion" : "", activity ? ",activity" : "", with_stream ? ",stream" : "");
    char pts[32] = "";
    if (isfinite(field->pts))
        snprintf(pts, sizeof pts, "%.6f", field->pts);
    for (int i = 0; i < field->cols * field->rows; i++) {
        const int x = i % field->cols * field->block;
        const int y = i / field->cols * field->block;
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",%s,%d,%d,%d,%d,%.8g,%.8g,%" PRIu32, field->frame, field->ref,
                pts, x, y, min_int(field->block, field->width - x), min_int(field->block, field->height - y),
                (double)sixteenths_of(vectors, remainders, (size_t)i, false) / SIXTEENTHS,
                (double)sixteenths_of(vectors, remainders, (size_t)i, true) / SIXTEENTHS,
                mvec_field_sad(field)[i]);
        if (confidence)
            fprintf(out, ",%d", confidence[i]);
        if (occlusion)
            fprintf(out, ",%d", occlusion[i]);
        if (activity)
            fprintf(out, ",%" PRIu32, activity[i]);
        if (with_stream) {
            fputc(',', out);
            print_quoted(out, field->stream);
        }
        fputc('\n', out);
    }
}
