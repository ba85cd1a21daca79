/* A ZIP's members cannot grow side by side, so each array waits in a nameless file beside the output. */
#include "cli/output/npz.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

enum array {
    DX,
    DY,
    SAD,
    CONFIDENCE,
    OCCLUSION,
    ACTIVITY,
    FRAME,
    REF,
    PTS,
    CUT,
    SUSPECT,
    CAMERA,
    WIDTH,
    HEIGHT,
    BLOCK,
    ARRAYS
};

enum shape { FOR_EACH_BLOCK, FOR_EACH_FIELD, FOUR_FOR_EACH_FIELD, FOR_ALL };

static const struct {
    const char *name, *type;
    enum shape shape;
} arrays[ARRAYS] = {
    {"dx.npy", "<f4", FOR_EACH_BLOCK},
    {"dy.npy", "<f4", FOR_EACH_BLOCK},
    {"sad.npy", "<u4", FOR_EACH_BLOCK},
    {"confidence.npy", "|u1", FOR_EACH_BLOCK},
    {"occlusion.npy", "|b1", FOR_EACH_BLOCK},
    {"activity.npy", "<u4", FOR_EACH_BLOCK},
    {"frame.npy", "<i8", FOR_EACH_FIELD},
    {"ref.npy", "<i8", FOR_EACH_FIELD},
    {"pts.npy", "<f8", FOR_EACH_FIELD},
    {"cut.npy", "|b1", FOR_EACH_FIELD},
    {"suspect.npy", "|b1", FOR_EACH_FIELD},
    {"camera.npy", "<f8", FOUR_FOR_EACH_FIELD},
    {"width.npy", "<i4", FOR_ALL},
    {"height.npy", "<i4", FOR_ALL},
    {"block.npy", "<i4", FOR_ALL},
};

enum { HEADER_BYTES = 128 };

struct npz {
    char path[PATH_MAX];
    FILE *spools[ARRAYS];
    struct field first; /* without its planes */
    float *motion;
    long long count;
};

static int fail_to_write(const struct npz *self, const char *cause, struct error *error) {
    return FAIL(error, EIO, "%s: cannot write it: %s", self->path, cause);
}

static int open_spool(struct npz *self, enum array array, struct error *error) {
    char name[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(name, sizeof name, "%s.XXXXXX", self->path);
    const int descriptor = mkstemp(name);
    if (descriptor < 0 || unlink(name) < 0 || !(self->spools[array] = fdopen(descriptor, "w+b")) ||
        fseek(self->spools[array], HEADER_BYTES, SEEK_SET) < 0)
        return fail_to_write(self, strerror(errno), error);
    return 0;
}

int npz_open(const char *path, struct npz **npz, struct error *error) {
    struct stat there;
    if (stat(path, &there) == 0 && !S_ISREG(there.st_mode))
        return FAIL(error, EINVAL, "%s: cannot write it: it is not a regular file", path);
    struct npz *self = calloc(1, sizeof *self);
    if (!(*npz = self))
        return FAIL_NO_MEMORY(error);
    snprintf(self->path, sizeof self->path, "%s", path);
    return open_spool(self, DX, error);
}

static int append(struct npz *self, enum array array, const void *data, size_t size, struct error *error) {
    if (!data || (self->count && arrays[array].shape == FOR_ALL))
        return 0;
    if (!self->spools[array] && open_spool(self, array, error) < 0)
        return -EIO;
    return fwrite(data, size, 1, self->spools[array]) == 1 ? 0 : fail_to_write(self, strerror(errno), error);
}

int npz_add(struct npz *npz, const struct field *field, struct error *error) {
    const size_t blocks = field_blocks(field);
    if (!npz->count) {
        npz->first = *field;
        if (!(npz->motion = calloc(2 * blocks, sizeof(float))))
            return FAIL_NO_MEMORY(error);
    }
    if (field->width != npz->first.width || field->height != npz->first.height)
        return FAIL(error, EINVAL,
                    "%s: it ends before frame %llu, where the video's size changes from %dx%d to %dx%d; use "
                    "--start for the rest",
                    npz->path, (unsigned long long)field->frame, npz->first.width, npz->first.height,
                    field->width, field->height);
    for (size_t i = 0; i < blocks; i++) {
        npz->motion[i] = field_motion(field, i, false);
        npz->motion[blocks + i] = field_motion(field, i, true);
    }
    const struct field_planes *planes = &field->planes;
    const void *const data[ARRAYS] = {
        npz->motion,      npz->motion + blocks, planes->sad,   planes->confidence, planes->occlusion,
        planes->activity, &field->frame,        &field->ref,   &field->pts,        &field->cut,
        &field->suspect,  &field->camera,       &field->width, &field->height,     &field->block};
    for (enum array i = 0; i < ARRAYS; i++) {
        const size_t entries = arrays[i].shape == FOR_EACH_BLOCK        ? blocks
                               : arrays[i].shape == FOUR_FOR_EACH_FIELD ? 4
                                                                        : 1;
        if (append(npz, i, data[i], entries * (size_t)(arrays[i].type[2] - '0'), error) < 0)
            return -EIO;
    }
    npz->count++;
    return 0;
}

static bool write_header(const struct npz *self, enum array array) {
    static const char signature[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - 10, 0};
    char shape[48] = "", text[HEADER_BYTES];
    if (arrays[array].shape == FOR_EACH_BLOCK)
        snprintf(shape, sizeof shape, "%lld, %d, %d", self->count, self->first.rows, self->first.cols);
    else if (arrays[array].shape != FOR_ALL)
        snprintf(shape, sizeof shape, "%lld,%s", self->count,
                 arrays[array].shape == FOUR_FOR_EACH_FIELD ? " 4" : "");
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", arrays[array].type,
             shape);
    FILE *spool = self->spools[array];
    return fseek(spool, 0, SEEK_SET) == 0 && fwrite(signature, sizeof signature, 1, spool) == 1 &&
           fprintf(spool, "%-*s\n", (int)(HEADER_BYTES - sizeof signature - 1), text) > 0 &&
           fseek(spool, 0, SEEK_SET) == 0;
}

/* The archive takes the spool. */
static int add_member(struct npz *self, zip_t *archive, enum array array, struct error *error) {
    if (!write_header(self, array))
        return fail_to_write(self, strerror(errno), error);
    zip_source_t *source = zip_source_filep(archive, self->spools[array], 0, -1);
    if (source)
        self->spools[array] = NULL;
    const zip_int64_t index = source ? zip_file_add(archive, arrays[array].name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) < 0)
        return fail_to_write(self, zip_strerror(archive), error);
    return 0;
}

static int write_archive(struct npz *self, struct error *error) {
    zip_t *archive = zip_open(self->path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    if (!archive)
        return fail_to_write(self, strerror(errno), error);
    int status = 0;
    for (enum array i = 0; status == 0 && i < ARRAYS; i++)
        status = self->spools[i] ? add_member(self, archive, i, error) : 0;
    if (status == 0 && zip_close(archive) < 0)
        status = fail_to_write(self, zip_strerror(archive), error);
    if (status < 0)
        zip_discard(archive);
    return status;
}

int npz_close(struct npz *npz, struct error *error) {
    if (!npz)
        return 0;
    const int status = npz->count ? write_archive(npz, error) : 0;
    for (int i = 0; i < ARRAYS; i++)
        if (npz->spools[i])
            fclose(npz->spools[i]);
    free(npz->motion);
    free(npz);
    return status;
}
