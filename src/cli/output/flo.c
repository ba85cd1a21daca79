#include "cli/output/flo.h"

#include "base/plane.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The format is little-endian, as is every machine that the wire format allows. */
static void write_flow(FILE *out, const struct field *field) {
    static float line[PLANE_MAX_SIDE][2];
    fputs("PIEH", out);
    fwrite((int32_t[]){field->width, field->height}, sizeof(int32_t), 2, out);
    for (int y = 0; y < field->height; y++) {
        if (y % field->block == 0)
            field_flow_row(field, y, *line);
        fwrite(line, sizeof *line, (size_t)field->width, out);
    }
}

int flo_write(const char *directory, const struct field *field, struct error *error) {
    if (mkdir(directory, 0777) < 0 && errno != EEXIST)
        return FAIL(error, EIO, "%s: cannot make the directory: %s", directory, strerror(errno));
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%06" PRIu64 ".flo", directory, field->frame);
    FILE *out = fopen(path, "wb");
    bool written = false;
    if (out) {
        write_flow(out, field);
        written = !ferror(out);
        written &= fclose(out) == 0;
    }
    return written ? 0 : FAIL(error, EIO, "%s: cannot write it: %s", path, strerror(errno));
}
